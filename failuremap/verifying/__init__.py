"""Whether a record is true: `verifier.Verifier` turns records into rows, and `verifier.verify` is the API.

- `rows.py`: the verdict on a record, and the summary of many
- `verifier.py`: chooses the sandbox and the Python for records, and gives their rows
- `row_stream.py`: shares records out, and puts their rows back in order
- `procedure.py`: inspects one record, runs its stages, and gives its row
- `consistency.py`: the rules that need no run, and the status that findings give
- `reproduction.py`: the rules that compare runs with a recording
- `observations.py`: compares two lists of checks, for both kinds of rule
- `causes.py`: drops the findings that only follow from another
- `known_failures.py`: marks the failures that the settings excuse
- `reports/`: writes rows in each format
- `doctor.py`: `fmap doctor`, which tries the sandbox
"""
