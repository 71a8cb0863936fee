"""What runs in the scripts' interpreter. `boot.py` starts it, and a guest program extends `child.Child`.

It runs on Python 3.9, and imports as little of the standard library as it can: every page that a server
holds is copied or dropped once for each run.

- `boot`, `survey`: the way in, and the facts that `fmap` first asks for
- `wire`: the messages
- `supervisor`, `spawned`: the server's loop, and the fresh interpreter of `spawn`
- `confine`, `syscalls`: how a process confines itself
- `child`, `linked_child`, `exiting`: one run, from its confinement to its end
- `scratch_removal`: emptying a scratch folder
- `compiler`: the confined process that compiles ahead
- `wasm/`: the same run, in a WebAssembly instance
"""
