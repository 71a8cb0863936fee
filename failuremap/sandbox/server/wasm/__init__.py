"""What runs inside a WebAssembly instance, from `bundle_boot.main`. A script can do as it likes with it.

- `worker_notes`: what an instance and its worker agree on
- `bundle_boot`: importing our modules
- `instance`: one run
- `engine_patches`: what the engine's Python lacks
- `worker_link`: sending to the worker, and to the other side of a pair
"""
