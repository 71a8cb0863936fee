"""Making a record's hidden tests from its reference: `choosing_tests.choose`.

harmless_changes  ways to change what the reference does that should not matter
allowances        which of those the record's checks let pass
writing_tests     one call as a test, no stricter than the checks
choosing_tests    a few hundred of them, as unlike each other as they can be
"""
