"""A corpus as git holds it: in a commit, and in the working tree."""
