"""Grading apart: a record's script in one sandbox calls a repair in another, over a socket.

It offers two guest programs, `ScriptSide` and `RepairSide`. The script's side trusts nothing that it is sent.

script_side     runs the script, with a function that asks the repair
repair_side     loads the repair, and answers calls
dialogue        the messages, and the turns that both ends keep to
call_graph      the objects of one call: copied, lent, or among the shared globals
stand_ins       what a side holds in place of a lent object
kept_objects    targets that are classes, constants or several functions, and the guards on comparing them
kept_stand_ins  what the script holds in their place
awaiting        one event loop for both sides
shared_globals  the globals that every message carries
logbook         what the script's side tells `fmap` as it ends
"""
