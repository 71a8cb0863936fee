"""Deriving a case from a real bug and its real tests: `fmap new --function`.

`case` reads the sources and writes the files. `fitting` turns calls into checks, and finds an attempt.
"""
