"""Taking scripts and replies apart, and judging what a repair did. Code is parsed here, never run."""
