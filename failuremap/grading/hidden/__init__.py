"""Hidden tests, which tell a repair from a table of the checks' answers.

`making_tests` gives an exam its tests, and `hidden_runs.HiddenRuns` gives a repair's verdict on them.

stored_tests      a record's tests, and the file of `fmap harden`
hidden_judgement  what a repair's answers show; it runs nothing
hidden_runs       running one repair on them, inside and apart
making_tests      making them from a reference, and keeping those that the reference passes
"""
