"""The back end that runs each script in a process which the kernel confines."""
