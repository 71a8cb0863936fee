"""Running `fmap` on a real pseudo-terminal, and reading the screen as a terminal emulator draws it."""

import fcntl
import os
import struct
import subprocess
import termios
from typing import NamedTuple

import pyte

from tests.support.records import ROOT
from tests.support.running import FMAP, environment

_ROWS = 400


class Session(NamedTuple):
    status: int
    raw: bytes
    lines: list[str]
    piped: bytes | None


def on_terminal(*arguments, columns=80, pipe_stdout=False):
    controller, terminal = os.openpty()
    fcntl.ioctl(terminal, termios.TIOCSWINSZ, struct.pack("4H", _ROWS, columns, 0, 0))
    env = environment(TERM="xterm-256color", LANG="C.UTF-8")
    env.pop("NO_COLOR", None)
    stdout = subprocess.PIPE if pipe_stdout else terminal
    command = [*FMAP, *map(str, arguments)]
    with subprocess.Popen(
        command, stdin=terminal, stdout=stdout, stderr=terminal, env=env, cwd=ROOT
    ) as process:
        os.close(terminal)
        raw = b""
        try:
            while chunk := os.read(controller, 65536):
                raw += chunk
        except OSError:  # the last process on the terminal has gone
            pass
        piped = process.stdout.read() if pipe_stdout else None
    os.close(controller)
    screen = pyte.Screen(columns, _ROWS)
    pyte.ByteStream(screen).feed(raw)
    lines = "\n".join(line.rstrip() for line in screen.display).rstrip().split("\n")
    return Session(process.returncode, raw, lines, piped)
