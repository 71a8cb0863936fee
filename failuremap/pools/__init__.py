"""Getting many jobs run. `pool_choice.Pools` gives a pool for work, or a runner for whole tasks.

- `pool`: what every pool offers
- `steps`: generators that yield work and are sent its executions
- `local_pool`: this machine's cores
- `cache`: a pool that remembers executions
- `delegation`: tasks, which are steps that can be sent to another process, and what their runners offer
- `in_process`: the runner that drives tasks itself, on a pool
- `on_workers`: the runner that shares tasks out, in batches
- `worker_shift`: what any worker does with those batches
- `local_workers`, `worker_start`, `local_worker`: workers on this machine, how each starts, and its program
- `cluster`, `cluster_worker`: Dask's workers, and what each of their threads does
- `widening`: the runner that starts local workers once there is enough to do
- `dispatcher`: a thread that hands on the tasks of many callers
- `pool_choice`: the pool and the runner for a command's options
"""
