"""The three requests of an audit: `search`, `kill` and `prove`.

reference_search  for a record with no reference, programs that pass its checks
killing           the mutants that the checks let through
equal_sums        mutants that write one sum in different ways, of which one is tried for all
proving           for each of those, the simplest call on which it is wrong
"""
