"""Grading apart: a record's script in one sandbox calls a repair in another, over a socket.

`link` carries messages, `graph` turns objects into them, and `peer` holds both ends to one dialogue. `caller`
is the script's end, and `callee` the repair's. The script's end trusts nothing that it receives.
What cannot be copied is lent (`loans`, `stand_ins`), and `bridge` and `loops` let either side await it.
"""
