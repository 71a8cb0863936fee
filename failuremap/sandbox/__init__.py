"""Running one `Job` in a confined process, which gives an `Execution`.

`setup.prepare` asks the interpreter and the kernel what they have, and turns `policy` into a `Sandbox`. A
`process.Server` is one warm process of that sandbox, and a `run.Run` watches one script on it.
"""
