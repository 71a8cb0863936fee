"""What all output goes through, so that a record's text stays text and no file of the user's is lost.

`notices.warn` tells the user, `notices.terminal_on` prints for a person, and `report_destination` opens
the place for a report.

- `escaping.py`: makes text harmless in a terminal, Markdown, XML, JSON and a CI log
- `notices.py`: short messages and progress; imports the next two only when they are needed
- `terminal.py`: the console, on rich
- `progress_bars.py`: the bars, on rich
- `destinations.py`: opens outputs, and refuses to replace what a command did not write
"""
