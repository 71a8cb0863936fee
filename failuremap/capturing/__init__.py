"""A case from a real bug: `capture.capture_to_file` records calls, and `deriving.derived_files` uses them.

- `capture.py`: runs the user's tests, unconfined, and sorts out the calls that they made
- `recorder/`: the part that runs inside those tests
- `accepted_answers.py`: reads from a test which answers it would accept
- `captured_calls.py`: the file of calls
- `deriving.py`: makes the files of a case from those calls and two versions of the source
- `project_sources.py`: reads that source, from disk or from a commit
- `bundling/`: cuts the function out of its package, with all that it uses
- `fitting.py`: tries each call as a check, in the sandbox
- `check_choice.py`: chooses among the checks, and writes them
- `prose.py`: the first draft of the case's prose
"""
