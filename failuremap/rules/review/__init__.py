"""Comparing two versions of a record, for whoever reviews the change."""
