"""The trusted base: it runs a job in confinement, and gives an execution.

`choice.prepare(options)` gives a `Sandbox`, and a pool runs `jobs.Job`s on that. docs/sandbox.md lists every
file below this folder, in the order in which to read them.

- `jobs`: what can be run, and what happened
- `options`: the options, the fixed limits, and what a sandbox says of itself
- `backend`: the interface of every sandbox
- `choice`: which sandbox is used
- `limits`: the clock, and the words for each limit
- `kernel/`: the sandbox made of Landlock, seccomp and resource limits, from outside
- `server/`: what runs in the interpreter that runs the scripts
- `wasm/`: the WebAssembly sandbox, from outside
"""
