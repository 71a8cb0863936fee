"""Audits and hidden tests for targets other than one function. A sequence of uses takes the place of a call.

uses                one use of a target or of its object, and a sequence of them as one expression
use_recorder        the uses that the checks make, and which of their results they look at
sequence_supply     variations of those sequences, each with what the reference gives
sequence_requests   proving mutants wrong with them, and choosing hidden tests among them
"""
