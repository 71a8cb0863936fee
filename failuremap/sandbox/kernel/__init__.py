"""The kernel's sandbox, as `fmap`'s own process sees it. It offers `kernel_sandbox.KernelSandbox`.

- `filesystem_policy`, `syscall_policy`, `rlimits`: what a run may do
- `syscall_numbers`, `seccomp`: the policy for system calls, as a filter
- `interpreter`, `confinement`: what this machine has, and the settings that a server gets
- `servers`, `scratch`: the warm processes that fork each run, and their folders
- `watched_run`, `procfs`, `endings`: holding a run to its limits, and saying why it ended
- `pairs`: two runs with a link between them
- `precompiler`: compiling queued scripts ahead
- `kernel_sandbox`: all of that, behind the interface
"""
