"""Which system calls seccomp lets a script make. Any other fails with EPERM.

Landlock decides which paths a call may touch. This closes what Landlock does not see on some or all
kernels: metadata, sockets, signals, new processes, and other processes' limits.
"""

from __future__ import annotations

import errno

from failuremap.sandbox.kernel.filesystem_policy import ABI_WITH_TRUNCATE
from failuremap.sandbox.kernel.seccomp import ALLOW, OWN_PID, Argument, Refuse, Verdict

_FREE = {
    "memory": "brk madvise mincore mmap mprotect mremap msync munmap membarrier",
    "descriptors": """close dup dup2 dup3 eventfd2 pipe pipe2 lseek read readv pread64 preadv
        preadv2 write writev pwrite64 pwritev pwritev2 sendfile copy_file_range fadvise64 fdatasync flock
        fsync ftruncate getdents getdents64""",
    "paths, which Landlock checks": """creat link linkat mkdir mkdirat mknod mknodat rename renameat
        renameat2 rmdir symlink symlinkat unlink unlinkat""",
    "asking about paths": """access faccessat faccessat2 chdir fchdir getcwd fstat fstatfs lstat newfstatat
        readlink readlinkat stat statfs statx umask""",
    "waiting": """epoll_create epoll_create1 epoll_ctl epoll_pwait epoll_pwait2 epoll_wait poll ppoll
        pselect6 select pause wait4 waitid""",
    "a socket pair of its own": """getpeername getsockname getsockopt recvfrom recvmsg sendmsg sendto
        setsockopt shutdown""",
    "time": """alarm clock_getres clock_gettime clock_nanosleep getitimer gettimeofday nanosleep setitimer
        time timerfd_create timerfd_gettime timerfd_settime times""",
    "its own signals": """restart_syscall rt_sigaction rt_sigpending rt_sigprocmask rt_sigreturn
        rt_sigsuspend rt_sigtimedwait sigaltstack""",
    "threads": "arch_prctl exit exit_group futex rseq sched_yield set_robust_list set_tid_address",
    "asking about itself": """getcpu getegid geteuid getgid getgroups getpgrp getpid getppid getrandom
        getresgid getresuid getrlimit getrusage gettid getuid setrlimit sysinfo uname""",
}

_ITSELF = (0, OWN_PID)
_FCNTL = {
    "F_DUPFD": 0,
    "F_GETFD": 1,
    "F_SETFD": 2,
    "F_GETFL": 3,
    "F_SETFL": 4,
    "F_GETLK": 5,
    "F_SETLK": 6,
    "F_SETLKW": 7,
    "F_DUPFD_CLOEXEC": 1030,
    "F_GETPIPE_SZ": 1032,
}
_IOCTL = {
    "TCGETS": 0x5401,
    "TCGETS2": 0x802C542A,
    "TIOCGWINSZ": 0x5413,
    "FIONREAD": 0x541B,
    "FIONBIO": 0x5421,
    "FIONCLEX": 0x5450,
    "FIOCLEX": 0x5451,
}
_FICLONE = 0x40049409
_PRCTL = {"PR_SET_NAME": 15, "PR_GET_NAME": 16}
_AF_UNIX, _SOCK_STREAM, _SOCK_TYPE_MASK = 1, 1, 0xF
_PRIO_PROCESS = 0
_CLOSE_RANGE_CLOEXEC = 4
_O_RDONLY, _O_WRONLY, _O_RDWR, _O_ACCMODE, _O_TRUNC = 0, 1, 2, 3, 0o1000
_THREAD = 0x00010F00  # CLONE_VM | CLONE_FS | CLONE_FILES | CLONE_SIGHAND | CLONE_THREAD
_THREAD_EXTRAS = 0x017C0000  # CLONE_SYSVSEM, CLONE_SETTLS, CLONE_DETACHED and the three that pass a tid

_BY_ARGUMENT: dict[str, Verdict] = {
    "clone": (Argument(0, (_THREAD,), mask=0xFFFFFFFF & ~_THREAD_EXTRAS),),
    "kill": (Argument(0, (OWN_PID,)),),
    "tkill": (Argument(0, (OWN_PID,)),),
    "tgkill": (Argument(0, (OWN_PID,)),),
    "prlimit64": (Argument(0, _ITSELF),),
    "sched_getaffinity": (Argument(0, _ITSELF),),
    "getpgid": (Argument(0, _ITSELF),),
    "getsid": (Argument(0, _ITSELF),),
    "getpriority": (Argument(0, (_PRIO_PROCESS,)), Argument(1, _ITSELF)),
    # F_SETOWN would send signals to another process.
    "fcntl": (Argument(1, tuple(_FCNTL.values())),),
    # Path.copy first asks for a clone, and copies by hand only if that is unsupported.
    "ioctl": (Argument(1, tuple(_IOCTL.values()), unsupported=(_FICLONE,)),),
    "prctl": (Argument(0, tuple(_PRCTL.values())),),
    # One end of a datagram pair can send to a named socket.
    "socketpair": (Argument(0, (_AF_UNIX,)), Argument(1, (_SOCK_STREAM,), mask=_SOCK_TYPE_MASK)),
    # CLOSE_RANGE_UNSHARE would give a thread descriptors that are not seen, and so not measured.
    "close_range": (Argument(2, (0, _CLOSE_RANGE_CLOEXEC)),),
    # Other modes reserve space past the limit on a file's size.
    "fallocate": (Argument(1, (0,)),),
}

# Landlock does not check an open for neither reading nor writing, nor, before ABI 3, an open that
# truncates without writing.
_OPEN_MODES = (_O_RDONLY, _O_WRONLY, _O_RDWR, _O_WRONLY | _O_TRUNC, _O_RDWR | _O_TRUNC)

_REFUSED_OTHERWISE: dict[str, Verdict] = {
    # Their arguments are in memory, where a filter cannot look. libc falls back to clone and openat.
    "clone3": Refuse(errno.ENOSYS),
    "openat2": Refuse(errno.ENOSYS),
    # As on a file system without extended attributes, which shutil expects.
    **dict.fromkeys(["listxattr", "llistxattr", "flistxattr"], Refuse(errno.ENOTSUP)),
}


def verdicts(landlock_abi: int) -> dict[str, Verdict]:
    free = [name for names in _FREE.values() for name in names.split()]
    if landlock_abi >= ABI_WITH_TRUNCATE:
        free.append("truncate")
    return {
        **dict.fromkeys(free, ALLOW),
        "open": (Argument(1, _OPEN_MODES, mask=_O_ACCMODE | _O_TRUNC),),
        "openat": (Argument(2, _OPEN_MODES, mask=_O_ACCMODE | _O_TRUNC),),
        **_BY_ARGUMENT,
        **_REFUSED_OTHERWISE,
    }
