"""What Landlock lets a script do. Whatever is not granted here is refused."""

from __future__ import annotations

import os
from collections.abc import Iterator
from enum import IntFlag

from failuremap.sandbox.kernel.interpreter import Interpreter


class Right(IntFlag):
    EXECUTE = 1 << 0
    WRITE_FILE = 1 << 1
    READ_FILE = 1 << 2
    READ_DIR = 1 << 3
    REMOVE_DIR = 1 << 4
    REMOVE_FILE = 1 << 5
    MAKE_CHAR = 1 << 6
    MAKE_DIR = 1 << 7
    MAKE_REG = 1 << 8
    MAKE_SOCK = 1 << 9
    MAKE_FIFO = 1 << 10
    MAKE_BLOCK = 1 << 11
    MAKE_SYM = 1 << 12
    REFER = 1 << 13
    TRUNCATE = 1 << 14
    IOCTL_DEV = 1 << 15


ABI_WITH_TRUNCATE = 3
_RIGHTS_SINCE_ABI = {
    1: Right.REFER - 1,
    2: Right.REFER,
    ABI_WITH_TRUNCATE: Right.TRUNCATE,
    5: Right.IOCTL_DEV,
}
_ABI_WITH_TCP, _TCP_BIND_AND_CONNECT = 4, 0b11
_ABI_WITH_SCOPES, _ABSTRACT_SOCKETS_AND_SIGNALS = 6, 0b11

READ = Right.READ_FILE | Right.READ_DIR
SCRATCH = ~(Right.EXECUTE | Right.MAKE_CHAR | Right.MAKE_BLOCK | Right.MAKE_SOCK | Right.IOCTL_DEV)

SYSTEM = {
    "/dev/null": Right.READ_FILE | Right.WRITE_FILE,
    "/dev/zero": READ,
    "/dev/random": READ,
    "/dev/urandom": READ,
    # The dynamic loader's index, and locales.
    "/etc/ld.so.cache": READ,
    "/usr/lib/locale": READ,
    # The names of ports and protocols, which socket looks up.
    "/etc/services": READ,
    "/etc/protocols": READ,
    # mimetypes opens each of these that exists.
    "/etc/mime.types": READ,
    "/etc/httpd/mime.types": READ,
    "/etc/httpd/conf/mime.types": READ,
    "/etc/apache/mime.types": READ,
    "/etc/apache2/mime.types": READ,
    "/usr/local/etc/httpd/conf/mime.types": READ,
    "/usr/local/lib/netscape/mime.types": READ,
    "/usr/local/etc/mime.types": READ,
    # The time zones that libc reads. The interpreter is asked where those of `zoneinfo` are.
    "/usr/share/zoneinfo": READ,
}
NOT_THE_STANDARD_LIBRARY = ("site-packages", "dist-packages")


def handled(abi: int) -> tuple[int, int, int]:
    """All that this ABI can refuse: rights on files, rights on TCP ports, and scopes."""
    return (
        sum(int(rights) for since, rights in _RIGHTS_SINCE_ABI.items() if abi >= since),
        _TCP_BIND_AND_CONNECT if abi >= _ABI_WITH_TCP else 0,
        _ABSTRACT_SOCKETS_AND_SIGNALS if abi >= _ABI_WITH_SCOPES else 0,
    )


def grants(interpreter: Interpreter) -> Iterator[tuple[str, Right]]:
    """The paths that a script may use, with their rights. Each server adds its own scratch folder."""
    yield from SYSTEM.items()
    for path in (*interpreter.libraries, *interpreter.data_folders):
        yield path, READ
    for root in interpreter.import_path:
        if not os.path.isdir(root):
            yield root, READ
        elif os.path.dirname(root) not in interpreter.import_path:
            # A right on a folder holds for all below it, so files are granted entry by entry.
            yield root, Right.READ_DIR
            for name in os.listdir(root):
                if name not in NOT_THE_STANDARD_LIBRARY:
                    yield os.path.join(root, name), READ
