"""A corpus as a static site. Templates escape everything, and so do the filters that make markup."""
