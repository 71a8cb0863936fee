"""A corpus's settings. They arrive with a stranger's corpus, so they are input like any other."""
