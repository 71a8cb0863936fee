"""The `fmap` command. A command imports what it needs when it runs, so that `--help` answers at once."""
