"""Running jobs on the workers of a Dask scheduler. They send back executions; the client judges."""
