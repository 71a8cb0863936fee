"""Many Jobs to Executions. Nothing here judges."""
