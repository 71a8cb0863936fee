"""The WebAssembly sandbox, which works alike on every system. It offers `wasm_sandbox.WasmSandbox`.

A script can abort the engine, so the engine runs only in worker processes.

- `engine`, `worker`: in a worker, a new instance for each run
- `worker_messages`, `mailboxes`: what a worker and `fmap` say, and how the sides of a pair talk
- `installation`, `worker_process`: finding the engine, and starting workers
- `instance_run`: holding a run to its limits
- `wasm_sandbox`: all of that, behind the interface
"""
