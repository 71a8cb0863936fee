"""Grading, from inside: a record's script in one sandbox calls a repair in another.

`fmap` gives each of the two runs one end of a socket, the link. To call, the script sends a pair of pipes
over it. A repair's process takes one pair and closes the link before any of the repair runs, so it can never
answer on a later pair.
"""
