"""What a feature runs inside the sandbox. It keeps to Python 3.9 and the standard library.

A job names one of these as its entry: `inside.InsideRun`, `apart.script_side.ScriptSide` or
`apart.repair_side.RepairSide` to grade a repair, and `answering.AnsweringRun` for everything else.

What `fmap` imports too:
    messages           the type of a message, and the check of one that arrives
    grading_messages   what the runs of a grade are told, and what they report
    requests           each request for `answering`, and its answer
    hidden_test_types  a hidden test, and how lenient it is

Values:
    codec/             values as text that can cross between processes
    value_parts        walking a value, and changing parts of it
    sameness           comparing two values
    literals           writing a value as Python

Grading:
    repair_globals     what a repair shares with the script's globals
    inside             the repair in the script's own process
    apart/             the repair and the script in a process each
    hidden_calls       running hidden tests, in either of those ways

Requests, for which many programs made from a record's own code share one process:
    answering          from a request to the function that answers it
    mutation/          making mutants, and running them within a budget
    calls/             calls to try, each with what the reference does
    holes/             for an audit: the mutants that pass, and why they are wrong
    hidden_tests/      choosing hidden tests
    sequences/         both of those, for targets other than one function
    new_checks/        for `fmap new`: calls as checks, and an attempt
"""
