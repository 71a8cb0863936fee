"""Running one job in a new WebAssembly instance of CPython. It works alike on every system.

A script can abort the engine, so the engine runs only in worker processes. In `fmap`, `setup.prepare` gives a
`WasmSandbox`, a `process.Worker` is one worker, and a `run.WasmRun` watches one job on it. In the worker,
`worker` takes jobs and `engine` makes the instances. `server/wasm/` is the part that runs in those.
"""
