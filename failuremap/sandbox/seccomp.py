"""A table of verdicts as a seccomp BPF program.

The program is a binary search over ranges of call numbers. The kernel runs it for every number as it
installs it, so a linear one would add milliseconds to each run.
"""

from __future__ import annotations

import errno
import struct
from collections.abc import Mapping, Sequence
from itertools import groupby
from typing import NamedTuple

from failuremap.sandbox.syscall_numbers import ARCHITECTURES, NEWEST_KNOWN, number_of

OWN_PID = -1  # a blank that each child fills in

_LOAD, _AND, _JUMP_IF_EQUAL, _JUMP_IF_AT_LEAST, _RETURN = 0x20, 0x54, 0x15, 0x35, 0x06
_NUMBER, _ARCHITECTURE, _ARGUMENTS = 0, 4, 16  # offsets in struct seccomp_data
_KILL_PROCESS, _ERRNO, _ALLOW = 0x8000_0000, 0x0005_0000, 0x7FFF_0000


class Argument(NamedTuple):
    """Holds when the argument, masked, is one of the values.

    Only the low 32 bits are compared, so this is for arguments that the kernel cuts to 32 bits too.
    """

    position: int
    values: Sequence[int]
    mask: int | None = None


class Refuse(NamedTuple):
    errno: int


# A tuple of conditions allows the call when all of them hold.
Verdict = Refuse | tuple[Argument, ...]
ALLOW: Verdict = ()


class Program(NamedTuple):
    code: bytes
    pid_words: list[int]


class _Instruction(NamedTuple):
    operation: int
    operand: int
    if_true: int = 0
    if_false: int = 0


def assemble(verdicts: Mapping[str, Verdict], machine: str) -> Program:
    by_number = {number_of(name, machine): verdict for name, verdict in verdicts.items()}
    known = range(NEWEST_KNOWN + 1)
    ranges = [
        (next(numbers), verdict)
        for verdict, numbers in groupby(known, lambda number: by_number.get(number, Refuse(errno.EPERM)))
    ]
    # Newer calls, and x32's, look absent, so that libc falls back to older ones.
    ranges.append((known.stop, Refuse(errno.ENOSYS)))
    instructions = [
        _Instruction(_LOAD, _ARCHITECTURE),
        _Instruction(_JUMP_IF_EQUAL, ARCHITECTURES[machine], if_true=1),
        _Instruction(_RETURN, _KILL_PROCESS),
        _Instruction(_LOAD, _NUMBER),
        *_search(ranges),
    ]
    return Program(
        b"".join(
            struct.pack("=HBBI", item.operation, item.if_true, item.if_false, item.operand & 0xFFFFFFFF)
            for item in instructions
        ),
        [2 * index + 1 for index, item in enumerate(instructions) if item.operand == OWN_PID],
    )


def _search(ranges: Sequence[tuple[int, Verdict]]) -> list[_Instruction]:
    if len(ranges) == 1:
        return _decide(ranges[0][1])
    middle = len(ranges) // 2
    below, above = _search(ranges[:middle]), _search(ranges[middle:])
    return [_Instruction(_JUMP_IF_AT_LEAST, ranges[middle][0], if_true=len(below)), *below, *above]


def _decide(verdict: Verdict) -> list[_Instruction]:
    if isinstance(verdict, Refuse):
        return [_Instruction(_RETURN, _ERRNO | verdict.errno)]
    instructions = []
    for position, values, mask in verdict:
        instructions.append(_Instruction(_LOAD, _ARGUMENTS + 8 * position))
        if mask is not None:
            instructions.append(_Instruction(_AND, mask))
        for index, value in enumerate(values):
            instructions.append(_Instruction(_JUMP_IF_EQUAL, value, if_true=len(values) - index))
        instructions.append(_Instruction(_RETURN, _ERRNO | errno.EPERM))
    return [*instructions, _Instruction(_RETURN, _ALLOW)]
