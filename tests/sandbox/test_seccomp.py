"""The assembled filter, read by a small BPF interpreter, so that the other architecture is checked too."""

import errno
import re
import struct
from pathlib import Path

import pytest

from failuremap.sandbox.kernel.seccomp import OWN_PID, Refuse, assemble
from failuremap.sandbox.kernel.syscall_numbers import ARCHITECTURES, NEWEST_KNOWN, NUMBERS, number_of
from failuremap.sandbox.kernel.syscall_policy import verdicts

ALLOWED, KILLED, PID = 0x7FFF0000, 0x80000000, 4242


def refused(number):
    return 0x50000 | number


def decide(program, architecture, number, arguments=()):
    words = list(struct.unpack(f"={len(program.code) // 4}I", program.code))
    for index in program.pid_words:
        words[index] = PID
    data = struct.pack("=IIQ6Q", number, architecture, 0, *arguments, *[0] * (6 - len(arguments)))
    counter = accumulator = saved = 0
    while True:
        operation, if_true, if_false = struct.unpack_from("=HBB", program.code, 8 * counter)
        operand, counter = words[2 * counter + 1], counter + 1
        match operation:
            case 0x20:
                (accumulator,) = struct.unpack_from("=I", data, operand)
            case 0x54:
                accumulator &= operand
            case 0x15:
                counter += if_true if accumulator == operand else if_false
            case 0x25:
                counter += if_true if accumulator > operand else if_false
            case 0x45:
                counter += if_true if accumulator & operand else if_false
            case 0x00:
                accumulator = operand
            case 0x07:
                saved = accumulator
            case 0x87:
                accumulator = saved
            case 0x6C:
                accumulator <<= saved
            case 0x74:
                accumulator >>= operand
            case 0x06:
                return operand
            case _:
                raise AssertionError(operation)


@pytest.mark.parametrize("abi", [1, 3])
@pytest.mark.parametrize("machine", ARCHITECTURES)
def test_the_program_says_what_the_policy_says(machine, abi):
    policy = {number_of(name, machine): verdict for name, verdict in verdicts(abi).items()}
    program, architecture = assemble(verdicts(abi), machine), ARCHITECTURES[machine]
    for number in range(600):
        verdict = policy.get(number, Refuse(errno.EPERM if number <= NEWEST_KNOWN else errno.ENOSYS))
        if isinstance(verdict, Refuse):
            assert decide(program, architecture, number) == refused(verdict.errno)
            continue
        good = [0] * 6
        for position, values, *_ in verdict:
            good[position] = PID if values[-1] == OWN_PID else values[-1]
        assert decide(program, architecture, number, good) == ALLOWED
        for position, _, _, unsupported in verdict:
            for other, answer in {
                0x7FFFFFFF: errno.EPERM,
                **dict.fromkeys(unsupported, errno.EOPNOTSUPP),
            }.items():
                bad = [other if index == position else value for index, value in enumerate(good)]
                assert decide(program, architecture, number, bad) == refused(answer)


def test_other_calling_conventions_are_shut():
    program = assemble(verdicts(3), "x86_64")
    assert decide(program, ARCHITECTURES["x86_64"], 0) == ALLOWED
    assert decide(program, ARCHITECTURES["x86_64"], 0x40000000) == refused(errno.ENOSYS)
    assert decide(program, 0x40000003, 0) == KILLED


@pytest.mark.parametrize(
    ("machine", "header"), [("x86_64", "asm/unistd_64.h"), ("aarch64", "asm-generic/unistd.h")]
)
def test_the_numbers_are_the_kernels(machine, header):
    paths = [*Path("/usr/include").glob(header), *Path("/usr/include").glob(f"*/{header}")]
    if not paths:
        pytest.skip("needs the kernel's headers")
    text = paths[0].read_text()
    defined = {name: int(number) for name, number in re.findall(r"#define __NR(?:3264)?_(\w+)\s+(\d+)", text)}
    defined.setdefault("newfstatat", defined.get("fstatat"))
    assert {name: number_of(name, machine) for name in NUMBERS} == {
        name: defined.get(name) for name in NUMBERS
    }
