"""Reading records: `loader.load` gives those under some paths, and `lookup.find_one` the one that is named.

A path stands for files, a file is cut into pieces, a piece is parsed to a document, and a document that fits
the schema is a record.

- `loader.py`: takes those steps, for a whole corpus or one shard
- `discovery.py`: the files that paths stand for
- `pieces.py`: a piece, and a gap, which is a part that cannot be read
- `file_reading.py`: opens a file, plain or packed, and gives its pieces
- `zip_members.py`: the members of a zip
- `splitting.py`: cuts a file of many records into pieces
- `json_cursor.py`: finds where a JSON value ends, without parsing it
- `json_parsing.py`: parses a piece within the limits, or says why it is not JSON
- `schema.py`: validates a document
- `pointer_lines.py`: finds the line that a finding is on
- `lookup.py`: finds one record by its id or its path
- `kinship.py`: which records are related
- `settings.py`: `fmap.toml` and `[tool.fmap]`
- `git.py`: reads commits
"""
