"""Getting many jobs run. `pool_choice.pool_maker` gives a pool, and `steps` drives a feature's work on it.

- `pool`: what every pool offers
- `steps`: generators that yield work and are sent its executions
- `dispatcher`: a thread that drives steps for many callers
- `local_pool`: this machine's cores
- `plain_values`: work and executions as built-in values
- `cache`: a pool that remembers executions
- `cluster`, `cluster_worker`: a pool of Dask workers, and what each of them does
- `pool_choice`: the pool for a command's options
"""
