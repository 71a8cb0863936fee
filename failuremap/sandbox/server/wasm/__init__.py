"""The part of the WebAssembly sandbox that runs inside an instance. A script can do as it likes with it.

`boot` imports the server's modules, `instance` runs a job with them, and `mends` supplies what the engine's
Python lacks. `host` is the instance's way to its worker, and `notes` is what the two agree on.
"""
