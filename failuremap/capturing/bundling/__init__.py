"""Cuts a definition out of its package, with all that it uses, as one module. Code is parsed, never run.

`stage_programs`  a function as a stage's program, and the classes that its calls hold
`bundle`          follows any top-level names from file to file, and chooses their final names
`source_modules`  one file, as statements that can each be taken alone
`renaming`        one statement's text, with its final names
"""
