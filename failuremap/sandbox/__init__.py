"""A Job to an Execution, in one confined process.

`setup.prepare` asks the interpreter and the kernel what they have, and turns `policy` into a `Sandbox`. A
`process.Server` is one warm process of that sandbox, and a `run.Run` watches one script on it.
"""
