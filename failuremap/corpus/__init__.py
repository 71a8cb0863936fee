"""Reading records: finding files, parsing them, and validating them against the schema."""
