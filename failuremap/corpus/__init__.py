"""Bytes to records: finding files, parsing them, and holding them to the schema."""
