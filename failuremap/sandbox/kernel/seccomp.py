"""Compiling a table that allows or refuses each system call into a seccomp BPF program.

Every run installs the program, and the kernel compiles it each time, at a cost that grows with its length.
So the calls that are simply allowed are bits in a few words, and equal verdicts share their code.
"""

from __future__ import annotations

import errno
import struct
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from failuremap.sandbox.kernel.syscall_numbers import ARCHITECTURES, NEWEST_KNOWN, number_of

OWN_PID = -1  # a blank that each child fills in

_LOAD, _LOAD_CONSTANT, _SAVE, _RESTORE, _RETURN = 0x20, 0x00, 0x07, 0x87, 0x06
_AND, _SHIFT_LEFT_BY_SAVED, _SHIFT_RIGHT = 0x54, 0x6C, 0x74
_IF_EQUAL, _IF_GREATER, _IF_ANY_BIT = 0x15, 0x25, 0x45
_NUMBER, _ARCHITECTURE, _ARGUMENTS = 0, 4, 16  # offsets in struct seccomp_data
_KILL_PROCESS, _ERRNO, _ALLOW = 0x8000_0000, 0x0005_0000, 0x7FFF_0000


class Argument(NamedTuple):
    """A condition on a call: the argument at `position`, masked, must be one of `values`.

    Otherwise the call fails with EPERM, or with EOPNOTSUPP if the argument is among `unsupported`. Only the
    low 32 bits are compared, so this is for arguments that the kernel cuts to 32 bits too.
    """

    position: int
    values: tuple[int, ...]
    mask: int | None = None
    unsupported: tuple[int, ...] = ()


class Refuse(NamedTuple):
    errno: int


# A tuple of conditions allows the call when all of them hold.
Verdict = Refuse | tuple[Argument, ...]
ALLOW: Verdict = ()


class BpfProgram(NamedTuple):
    code: bytes
    pid_words: list[int]


class _Instruction(NamedTuple):
    """One BPF instruction. A jump's target is a number of instructions to skip, or a verdict to go to."""

    operation: int
    operand: int = 0
    if_true: int | Verdict = 0
    if_false: int | Verdict = 0


_FORBIDDEN = Refuse(errno.EPERM)
_ABSENT = Refuse(errno.ENOSYS)
_UNSUPPORTED = Refuse(errno.EOPNOTSUPP)


def assemble(verdicts: Mapping[str, Verdict], machine: str) -> BpfProgram:
    numbered = ((number_of(name, machine), verdict) for name, verdict in verdicts.items())
    by_number = {number: verdict for number, verdict in numbered if number is not None}
    instructions = list(_dispatch(by_number, ARCHITECTURES[machine]))
    starts: dict[Verdict, int] = {}
    for verdict in dict.fromkeys(
        [*by_number.values(), _UNSUPPORTED, _ABSENT, _FORBIDDEN]
    ):  # BPF jumps only forward, so the shared refusals come last
        starts[verdict] = len(instructions)
        instructions += _decide(verdict)
    code = b""
    for index, (operation, operand, *targets) in enumerate(instructions):
        skips = (target if isinstance(target, int) else starts[target] - index - 1 for target in targets)
        code += struct.pack("=HBBI", operation, *skips, operand & 0xFFFFFFFF)
    return BpfProgram(
        code, [2 * index + 1 for index, item in enumerate(instructions) if item.operand == OWN_PID]
    )


def _dispatch(verdicts: Mapping[int, Verdict], architecture: int) -> Iterator[_Instruction]:
    yield _Instruction(_LOAD, _ARCHITECTURE)
    yield _Instruction(_IF_EQUAL, architecture, if_true=1)
    yield _Instruction(_RETURN, _KILL_PROCESS)

    # Save the call's bit within its word: 1 << (number & 31).
    yield _Instruction(_LOAD, _NUMBER)
    yield _Instruction(_AND, 31)
    yield _Instruction(_SAVE)
    yield _Instruction(_LOAD_CONSTANT, 1)
    yield _Instruction(_SHIFT_LEFT_BY_SAVED)
    yield _Instruction(_SAVE)

    yield _Instruction(_LOAD, _NUMBER)
    # Newer calls, and x32's, look absent, so that libc falls back to older ones.
    yield _Instruction(_IF_GREATER, NEWEST_KNOWN, if_true=_ABSENT)
    words: dict[int, int] = {}
    for number, verdict in verdicts.items():
        if verdict == ALLOW:
            words[number >> 5] = words.get(number >> 5, 0) | 1 << (number & 31)
        else:
            yield _Instruction(_IF_EQUAL, number, if_true=verdict)

    yield _Instruction(_SHIFT_RIGHT, 5)
    for word, allowed in sorted(words.items()):
        yield _Instruction(_IF_EQUAL, word, if_false=2)
        yield _Instruction(_RESTORE)
        yield _Instruction(_IF_ANY_BIT, allowed, if_true=ALLOW, if_false=_FORBIDDEN)
    yield from _decide(_FORBIDDEN)


def _decide(verdict: Verdict) -> Iterator[_Instruction]:
    if isinstance(verdict, Refuse):
        yield _Instruction(_RETURN, _ERRNO | verdict.errno)
        return
    for position, values, mask, unsupported in verdict:
        yield _Instruction(_LOAD, _ARGUMENTS + 8 * position)
        if mask is not None:
            yield _Instruction(_AND, mask)
        for value in unsupported:
            yield _Instruction(_IF_EQUAL, value, if_true=_UNSUPPORTED)
        for index, value in enumerate(values):
            left = len(values) - index - 1
            yield _Instruction(_IF_EQUAL, value, if_true=left, if_false=0 if left else _FORBIDDEN)
    yield _Instruction(_RETURN, _ALLOW)
