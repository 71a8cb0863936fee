"""A pool that answers from an SQLite file where it can. A fault of the file costs only speed."""

from __future__ import annotations

import hashlib
import logging
import marshal
import os
import sqlite3
import struct
import time
import zlib
from contextlib import suppress
from dataclasses import astuple, replace
from functools import cache, partial
from typing import Any

from failuremap.errors import InputError
from failuremap.pools.pool import Pool, WrappedPool
from failuremap.sandbox.backend import Deliver
from failuremap.sandbox.jobs import Ending, Execution, Job, Pair, Replay, Source, Work

FORMAT = 1
_TABLE = (
    "CREATE TABLE IF NOT EXISTS executions (key BLOB PRIMARY KEY, writer BLOB, value BLOB, checksum BLOB)"
)
_HEADER = struct.Struct("<iI")  # the exit code and the length of stdout; stdout and stderr follow, deflated
_PATIENCE = 5  # seconds, for another process's lock
_LOCKED = (sqlite3.SQLITE_BUSY, sqlite3.SQLITE_LOCKED, sqlite3.SQLITE_PROTOCOL)
_DAMAGED = (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB, sqlite3.SQLITE_ERROR)
_NO_SHARING = 2  # the last version of marshal whose bytes do not depend on which objects are shared
_SIDES = (b"own", b"partner")


def make_folder(folder: str) -> None:
    try:
        os.makedirs(folder, exist_ok=True)
    except OSError as error:
        raise InputError(f"cannot keep a cache in {folder}: {error.strerror}") from None


def plain_work(work: Work) -> tuple[Any, ...]:
    """The work as built-in values, which can be hashed."""
    if isinstance(work, Pair):
        return "pair", plain_work(work.lead), plain_work(work.partner)
    if isinstance(work, Replay):
        return "replay", plain_work(work.partner), work.rounds
    guest = work.guest and _plain_guest(work.guest)
    return (
        "job",
        work.source,
        str(work.runner),
        work.hash_seed,
        guest,
        work.timeouts,
        work.companion,
        work.payload,
    )


_plain_guest = cache(astuple)


class CachingPool(WrappedPool):
    def __init__(self, inner: Pool, store: Store, fingerprint: str) -> None:
        super().__init__(inner)
        self._store = store
        self._fingerprint = fingerprint

    def submit(self, work: Work, deliver: Deliver) -> None:
        """Deliver the cached execution, or else run the work. Each side of a pair has a key of its own."""
        named = marshal.dumps((self._fingerprint, plain_work(work)), _NO_SHARING)
        keys = [hashlib.sha256(named + side).digest() for side in _SIDES[: 1 if isinstance(work, Job) else 2]]
        own, *partner = found = list(map(self._store.get, keys))
        if own and all(found):
            deliver(replace(own, partner=partner[0]) if partner else own)
        else:
            super().submit(work, partial(self._keep, keys, deliver))

    def close(self) -> None:
        try:
            super().close()
        finally:
            self._store.close()

    def _keep(self, keys: list[bytes], deliver: Deliver, execution: Execution) -> None:
        """Deliver an execution, and cache it if it exited.

        A timeout, signal or limit may be the machine's doing.
        """
        runs = [execution, execution.partner] if execution.partner else [execution]
        if all(
            run.ending is Ending.EXITED and not run.doubt and run.source is Source.THIS_BUILD for run in runs
        ):
            for key, run in zip(keys, runs, strict=True):
                self._store.put(key, run)
        deliver(execution)


class Store:
    """The cache's SQLite file.

    It ignores what the same `writer` wrote, so whether a row is `cached` never depends on timing.
    """

    def __init__(self, folder: str, writer: bytes) -> None:
        self._path = os.path.join(os.path.abspath(folder), f"executions-{FORMAT}.sqlite3")
        self._writer = writer
        self._connection: sqlite3.Connection | None = None
        self._was_replaced = self._given_up = False

    def get(self, key: bytes) -> Execution | None:
        match self._execute(
            "SELECT value, checksum FROM executions WHERE key = ? AND writer IS NOT ?", key, self._writer
        ):
            case (bytes(value), checksum) if checksum == _checksum(key, value):
                with suppress(struct.error, zlib.error):
                    exit_code, length = _HEADER.unpack_from(value)
                    output = zlib.decompress(value[_HEADER.size :])
                    return Execution(
                        Ending.EXITED, exit_code, output[:length], output[length:], source=Source.CACHE
                    )
        return None

    def put(self, key: bytes, execution: Execution) -> None:
        """Store an execution in a transaction of its own, so that killing `fmap` loses none."""
        value = _HEADER.pack(execution.exit_code, len(execution.stdout))
        value += zlib.compress(execution.stdout + execution.stderr, 1)
        self._execute(
            "REPLACE INTO executions VALUES (?, ?, ?, ?)", key, self._writer, value, _checksum(key, value)
        )

    def close(self) -> None:
        if self._connection is not None:
            with suppress(sqlite3.Error):
                self._connection.close()
            self._connection = None

    def _execute(self, statement: str, *values: bytes) -> Any:
        deadline = time.monotonic() + _PATIENCE
        while not self._given_up:
            try:
                self._connection = self._connection or self._connect()
                return self._connection.execute(statement, values).fetchone()
            # Damage can reach the text of SQLite's own message, or a value's length.
            except (sqlite3.Error, UnicodeDecodeError, MemoryError) as error:
                code = getattr(error, "sqlite_errorcode", sqlite3.SQLITE_CORRUPT) & 0xFF
                if code in _LOCKED and time.monotonic() < deadline:
                    time.sleep(0.01)  # SQLite does not wait by itself when two processes create the file
                else:
                    self._recover(error, is_damaged=code in _DAMAGED)
        return None

    def _connect(self) -> sqlite3.Connection:
        connection = sqlite3.connect(self._path, timeout=_PATIENCE, isolation_level=None)
        try:
            connection.text_factory = bytes
            # The checksums, not the disk, guard against a loss of power.
            connection.executescript(f"PRAGMA journal_mode = WAL; PRAGMA synchronous = OFF; {_TABLE}")
        except BaseException:
            connection.close()
            raise
        return connection

    def _recover(self, error: Exception, *, is_damaged: bool) -> None:
        self.close()
        self._given_up = self._was_replaced or not is_damaged
        outcome = "going on without it" if self._given_up else "starting a new one"
        logging.getLogger("failuremap").warning(
            "fmap: the cache %s failed (%.200a); %s", self._path, str(error), outcome
        )
        if not self._given_up:
            self._was_replaced = True
            for ending in ("-wal", "-shm", ""):
                with suppress(OSError):
                    os.unlink(self._path + ending)


def _checksum(key: bytes, value: bytes) -> bytes:
    return hashlib.sha256(key + value).digest()[:16]
