"""The part of the sandbox that runs inside the target interpreter.

It is launched by the path of `boot.py`, runs on Python 3.9, and imports only the standard library, as
little of it as it can: every page that a server holds is copied or dropped once for each run.
"""
