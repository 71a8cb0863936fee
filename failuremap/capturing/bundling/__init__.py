"""Cuts a function out of its package, with all that it uses, as one module. Code is parsed here, never run.

`branches` tells what never runs.
`scopes` finds the global names that a statement mentions, `modules` reads a file as such statements, `bundle`
follows the names from file to file, and `renaming` writes each statement with its final names.
"""
