"""Judging a change to a corpus: `gate.Gate` gives its rows, and `diffing` shows it without a run.

- `gate.py`: verifies what has changed, and adds the gate's own findings and a diff to each row
- `snapshots.py`: the files of a corpus, in a commit or in the working tree
- `changes.py`: the records that are new, changed or gone between two snapshots
- `revision_rules.py`: how a record or the settings may change; these need no run and no disk
- `settings_change.py`: the settings on both sides, and which are in force
- `lost_variants.py`: runs both versions of a record, to see whether it has lost a variant
- `lookalikes.py`: finds a script that nearly repeats an unrelated record's
- `record_lines.py`: a record as short lines
- `record_difference.py`: the diff of those lines
- `diffing.py`: `fmap diff`
"""
