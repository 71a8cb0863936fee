"""The audit, from inside: many mutants of a record's own code, run one after another in one process.

Its results are not trusted: `fmap` puts every mutant that it reports through the real grader.
`fmap new` works here too, to write calls as checks and to find an attempt.
"""
