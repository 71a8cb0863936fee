"""Writing records and report rows, as text for people and in formats for programs."""
