"""The few system calls that the standard library lacks. The numbers hold on x86-64 and AArch64.

They are made with `_ctypes`. From Python 3.14 `ctypes` imports `threading`, whose work after each fork and at
each exit would add nearly a tenth to a short run.
"""

from __future__ import annotations

import _ctypes
import errno
import os
import stat
import struct

_LANDLOCK_CREATE_RULESET, _LANDLOCK_ADD_RULE, _LANDLOCK_RESTRICT_SELF = 444, 445, 446
_LANDLOCK_ASK_VERSION = 1
_LANDLOCK_PATH_BENEATH = 1
_LANDLOCK_RIGHTS_OF_A_FILE = 0b1100_0000_0000_0111  # ioctl, truncate, read, write, execute
_PR_SET_PDEATHSIG, _PR_SET_SECCOMP, _PR_SET_NO_NEW_PRIVS = 1, 22, 38
_SECCOMP_MODE_FILTER = 2
_CAPABILITY_VERSION_3 = 0x20080522
_SIGKILL = 9
_INSTRUCTION_SIZE = 8

_libc = _ctypes.dlopen(None, os.RTLD_LOCAL)  # type: ignore[arg-type]


class _Long(_ctypes._SimpleCData):  # type: ignore[type-arg]
    _type_ = "l"


class _Int(_ctypes._SimpleCData):  # type: ignore[type-arg]
    _type_ = "i"


class _Function(_ctypes.CFuncPtr):
    _flags_ = _ctypes.FUNCFLAG_CDECL | _ctypes.FUNCFLAG_USE_ERRNO
    _restype_ = _Int


class SystemCall:
    """A call into libc whose arguments are converted once, so that a forked child only has to make it."""

    def __init__(self, purpose: str, function: str, *arguments: object) -> None:
        self._purpose = purpose
        self._function = _Function(_ctypes.dlsym(_libc, function))
        self._arguments = tuple(_Long(item) if isinstance(item, int) else item for item in arguments)

    def __call__(self) -> int:
        result: int = self._function(*self._arguments)
        if result < 0:
            number = _ctypes.get_errno()
            raise OSError(number, f"cannot {self._purpose}: {os.strerror(number)}")
        return result


def landlock_abi() -> int:
    return SystemCall("use Landlock", "syscall", _LANDLOCK_CREATE_RULESET, None, 0, _LANDLOCK_ASK_VERSION)()


def has_seccomp() -> bool:
    """Whether the kernel takes seccomp filters. If so, it tries to read this null one, and gives EFAULT."""
    try:
        SystemCall("use seccomp", "prctl", _PR_SET_SECCOMP, _SECCOMP_MODE_FILTER, None, 0, 0)()
    except OSError as error:
        return error.errno == errno.EFAULT
    return False


def drop_privileges() -> None:
    SystemCall("forgo new privileges", "prctl", _PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0)()
    header = (_Int * 2)(_CAPABILITY_VERSION_3, 0)
    SystemCall("drop capabilities", "capset", header, bytes(24))()


def dying_with_parent() -> SystemCall:
    return SystemCall("tie a run to its server", "prctl", _PR_SET_PDEATHSIG, _SIGKILL, 0, 0, 0)


def landlock_ruleset(handled: tuple[int, int, int], rules: list[tuple[str, int]]) -> int:
    """Make a ruleset that forbids every `handled` right unless a rule grants it. Absent paths are skipped."""
    attributes = struct.pack("3Q", *handled)  # an older kernel accepts the extra fields while they are zero
    ruleset = SystemCall(
        "create a Landlock ruleset", "syscall", _LANDLOCK_CREATE_RULESET, attributes, 24, 0
    )()
    for path, rights in rules:
        try:
            target = os.open(path, os.O_PATH)
        except OSError:
            continue
        if not stat.S_ISDIR(os.fstat(target).st_mode):
            rights &= _LANDLOCK_RIGHTS_OF_A_FILE
        rule = struct.pack("=Qi", rights, target)
        SystemCall(f"grant {path}", "syscall", _LANDLOCK_ADD_RULE, ruleset, _LANDLOCK_PATH_BENEATH, rule, 0)()
        os.close(target)
    return ruleset


def entering_landlock(ruleset: int) -> SystemCall:
    return SystemCall("enter the Landlock ruleset", "syscall", _LANDLOCK_RESTRICT_SELF, ruleset, 0)


class SeccompFilter:
    """A BPF program with blanks, at `pid_words`, for the pid of the process that installs it."""

    def __init__(self, program: bytes, pid_words: list[int]) -> None:
        self._words = (_Int * (len(program) // 4)).from_buffer_copy(program)
        self._pid_words = pid_words
        header = struct.pack("HP", len(program) // _INSTRUCTION_SIZE, _ctypes.addressof(self._words))
        self._install = SystemCall(
            "install the seccomp filter", "prctl", _PR_SET_SECCOMP, _SECCOMP_MODE_FILTER, header, 0, 0
        )

    def __call__(self) -> None:
        pid = os.getpid()
        for index in self._pid_words:
            self._words[index] = pid
        self._install()
