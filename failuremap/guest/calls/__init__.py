"""The calls to try on a program. `call_supply.ProbeSupply` offers them.

probes       one call, whether the oracle covers it, and what the reference does for it
variation    new arguments from old
call_supply  the calls of the checks and of the oracle, their edges, and variations of them all
"""
