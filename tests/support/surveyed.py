"""Importing this surveys the interpreter, so that no command that is forked afterwards has to."""

from failuremap.sandbox.interpreter import survey

survey(None)
