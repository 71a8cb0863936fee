"""Text output for a person at a terminal. This is the only package that imports rich."""
