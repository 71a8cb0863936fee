"""A corpus as a static site. Templates escape everything; only highlighted source is passed as markup."""
