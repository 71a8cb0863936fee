"""The three requests of `fmap new`: `write_forms`, `try_checks` and `find_attempts`.

fixture_lines  values as the lines that a person would write to make them
check_forms    the ways to write a call as a check
check_trials   how each stage fares with each check, and which mutant to take for an attempt
"""
