"""The three requests of an audit: `search`, `kill` and `prove`.

reference_search  for a record with no reference, programs that pass its checks
killing           the mutants that the checks let through
proving           for each of those, the simplest call on which it is wrong
"""
