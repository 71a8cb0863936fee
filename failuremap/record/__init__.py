"""The values that every feature shares: `Record`, `Rejected` and `Finding`. Nothing here touches the disk.

- `record.py`: a record, its stages and their recordings
- `findings.py`: what can be wrong with one: each code, with its meaning and its remedy
- `json_values.py`: limits, equality and quoting of JSON values
- `printed_result.py`: finds the result object in what a script printed
- `digests.py`: the digests of sources and of whole records
- `check_pairs.py`: matches the checks of one stage with those of another
- `grids.py`: recognises values that are clearer when drawn as a grid
"""
