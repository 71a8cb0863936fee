"""Making records: `new_case`, `unpack`, `pack_folders`, `import_page` and `rerecord_and_report`.

- `drafts.py`: a record before its scripts have run, and how it becomes a sealed one
- `case_folder.py`: reads and writes a draft as a folder of ordinary files
- `includes.py`: how the stages in such a folder share a file
- `new_case.py`: `fmap new` and `fmap unpack`
- `template/`: the files that `fmap new` starts from
- `recording.py`: runs a draft's scripts, verifies the result, and saves it
- `packing.py`: `fmap pack`
- `closing_holes.py`: `fmap audit` on such a folder, and its `--fix`
- `withholding.py`: takes the repair out of a record, with all that gives it away
- `importing.py`: `fmap import`
- `rerecording.py`: `fmap rerecord`
- `rewording.py`: its rule for which changes of output are only of wording
"""
