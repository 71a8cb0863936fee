"""The `fmap` command: `main.main` is its entry point. A command parses its options, and calls its feature.

A command imports its feature only when it runs, so that `--help` answers at once.

- `main.py`: the group of commands, each found by name under its heading of `--help`
- `exits.py`: turns an exception into a message and an exit status
- `shared_options.py`: options that several commands share
- `option_defaults.py`: fills in options from the corpus's settings
- `reading_commands.py`: `show`, `list`, `try`
- `verifying_commands.py`: `verify`, `site`, `doctor`
- `gating_commands.py`: `gate`, `diff`
- `authoring_commands.py`: `mine`, `capture`, `new`, `pack`, `unpack`, `rerecord`, `import`
- `auditing_commands.py`: `audit`, `harden`
- `evaluating_commands.py`: `export`, `score`, `compare`
- `setup_commands.py`: `schema`, `completion`
"""
