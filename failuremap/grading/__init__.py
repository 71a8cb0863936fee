"""Grading a repair against a record's own checks.

It offers `grader.Grader` to programs. A command makes a record's exam with `exam_making.ExamMaker`, and gives
that with the replies to `repair_grading.grade_replies`.

The values:
    repair_spec     what a repair must define, and what it is given
    grades          the grade of one repair
    exams           all that one record's repairs are held to

A reply's way to a grade:
    grader          the public object, which threads share
    repair_grading  the whole way, from top to bottom
    replies/        taking the code out of a reply
    variant_runs    running that on each variant, inside the script and apart from it
    repair_runs     one such run
    repair_jobs     the jobs for the sandbox
    call_log        what the script reports of a run apart
    transcripts     the messages of that run, to replay or shuffle
    judgement       whether a run passed, and if not, why
    inside_only     the parts of checks that a run apart cannot see
    hidden/         hidden tests, for a repair that passes the checks
    feedback        wording the result

Making an exam:
    exam_making     verify, calibrate, and add hidden tests
    calibration     grading the record's own stages, to learn how to grade repairs
    variants        finding which variants the record has
    script_text     what a script plainly says, and the forms of it that are run
    target_statements  what goes with targets that are classes, constants or several functions
    script_parts    inferring which of its names a repair is given
    global_state    the globals that its checks and a repair share

Shared with the audit:
    oracles         finding a record's oracle
    reference       the right program, from `fixed` or from the oracle
    mutation_runs   asking the sandbox to run many programs that are made from it
"""
