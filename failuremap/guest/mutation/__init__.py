"""Making mutants with `mutants.mutants_of`, and running them on a `bench.Bench`.

mutants       applying operators to a program's text
operators     the edits that make a mistake
repair_edits  the edits that might mend one
step_meter    budgets in steps, which hold under any load
bench         running a program through the record's script, or one call at a time
"""
