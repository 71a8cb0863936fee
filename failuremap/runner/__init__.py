"""Running jobs, here or on a cluster, and returning their executions. Nothing here judges."""
