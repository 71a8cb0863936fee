"""Importing this surveys the interpreter, so that no command that is forked afterwards has to."""

from failuremap.sandbox.kernel.interpreter import survey

survey(None)
