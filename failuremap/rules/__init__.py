"""Pure judgement: records and executions in, findings out. No disk, no processes."""
