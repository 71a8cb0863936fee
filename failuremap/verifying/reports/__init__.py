"""The report of `verify`, `gate` and `site`: `formats.report` writes rows as they come.

- `formats.py`: chooses the writer, opens its destination, and feeds it
- `text_report.py`: for a person
- `json_report.py`: JSON and JSON Lines
- `ci_remarks.py`: a finding as the next three want it: a file, a line, a level and a sentence
- `junit.py`: JUnit XML
- `sarif.py`: SARIF
- `github.py`: annotations and a job summary for GitHub Actions
"""
