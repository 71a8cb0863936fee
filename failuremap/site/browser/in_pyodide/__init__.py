"""What runs under Pyodide. It may import only the standard library, and modules of ours that keep to that.

In a job's worker, beside a stranger's code:
    clean_python     making Pyodide like plain Python, before the snapshot is taken
    job_runner       running a script, alone or with a repair
    repair_watch     noting a repair's calls, prints and exceptions

In the judge's worker, where no such code runs:
    judge            what the page asks for, as steps that yield jobs
    browser_verdict  verifying the record
    practice         trying a repair on each variant
    practice_view    showing how that went
    editor_lines     finding the reader's own line for a place in a traceback
    elements         what is shown, as a tree that the page builds with no markup

Between the two:
    run_notes        what a job is told, and what it notes
"""
