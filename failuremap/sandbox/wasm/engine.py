"""The engine, pyeryx, in a worker: a new instance for each run, and the bytecode that instances share.

Bytecode is made only in instances that run no script, and only the worker can write it.
"""

from __future__ import annotations

import binascii
import marshal
import os
import re
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

import eryx
import tzdata

from failuremap.sandbox.options import MAX_SCRATCH_BYTES
from failuremap.sandbox.server import wire
from failuremap.sandbox.server.wasm import worker_notes
from failuremap.sandbox.wasm.worker_messages import EngineFacts, Request, WorkerSettings
from failuremap.sizes import MIB

_SERVER = Path(wire.__file__).parent
_PACKAGE = _SERVER.parents[1]
_ZONES = str(Path(tzdata.__file__).with_name("zoneinfo"))
_ADDRESS_SPACE = 1 << 32
_LIBRARY_MODULE = re.compile(rf"{worker_notes.LIBRARY_FOLDER}(/[\w-]+)+\.py", re.ASCII)
_RUN = """
import binascii, marshal
with open({bundle!r}, "rb", buffering=0) as file:
    modules = marshal.loads(file.read())
exec(marshal.loads(modules["_fmap.sandbox.server.wasm.bundle_boot"]))
main(modules, binascii.a2b_base64({request!r}))
"""
_BYTECODE = "marshal.dumps(compile({source}, {name}, 'exec', dont_inherit=True))"


class WasmEngine:
    """The engine unpacks itself into the temporary directory, which is the worker's own folder."""

    def __init__(self, settings: WorkerSettings) -> None:
        folder, digest = settings.folder, settings.code_digest
        self._memory = settings.memory
        self._new_instance = _maker_of_instances(folder)
        self._bytecode = Path(folder, "bytecode")
        self._bytecode.mkdir(exist_ok=True)
        # Each instance reads a whole bundle, and a lone script needs little of the server.
        self._small_bundle, self._whole_bundle = f"script-{digest}", f"server-{digest}"
        self._bundle(self._small_bundle, [*_SERVER.glob("*.py"), *_SERVER.glob("wasm/*.py")])
        self._bundle(self._whole_bundle, [*_SERVER.rglob("*.py"), *_PACKAGE.glob("guest/**/*.py")])

    def run(
        self, request: Request, on_link: Callable[[bytes], None], on_note: Callable[[bytes], None]
    ) -> str:
        """Run a job in a new instance, and return the engine's error or "".

        It shares this process's output.
        """
        folders = {worker_notes.BYTECODE_FOLDER: str(self._bytecode), worker_notes.ZONES_FOLDER: _ZONES}
        folders |= {worker_notes.MAILBOX_FOLDER: request.mailbox} if request.mailbox else {}
        arguments = (
            request.entry,
            request.source,
            request.parcel,
            bool(request.mailbox),
        )  # of `instance.prepare`
        bundle = self._whole_bundle if request.entry else self._small_bundle
        program = _RUN.format(
            bundle=f"{worker_notes.BYTECODE_FOLDER}/{bundle}",
            request=binascii.b2a_base64(marshal.dumps(arguments, wire.MARSHAL_VERSION)),
        )
        try:
            self._new_instance(
                resource_limits=eryx.ResourceLimits(
                    execution_timeout_ms=None,
                    max_memory_bytes=min(self._memory, _ADDRESS_SPACE),
                    # With a little to spare, so that an excess can be seen.
                    max_vfs_bytes=MAX_SCRATCH_BYTES + len(request.source) + MIB,
                ),
                volumes=[(ours, theirs, True) for theirs, ours in folders.items()],  # True is read-only
                on_stdout=on_link,
                on_stderr=on_note,
            ).execute(program)
        except eryx.EryxError as error:
            return str(error)
        return ""

    def compile_for_later(self, paths: Iterable[str]) -> None:
        """Compile these modules for later runs.

        A script can name any path, so only the library's are taken.
        """
        for path in filter(_LIBRARY_MODULE.fullmatch, paths):
            if not (self._bytecode / worker_notes.bytecode_name(path)).exists():
                with suppress(eryx.EryxError, OSError):  # it costs only speed
                    bytecode = _BYTECODE.format(source=f"open({path!r}, 'rb').read()", name=repr(path))
                    self._keep(worker_notes.bytecode_name(path), self._value_of(bytecode))

    def survey(self) -> EngineFacts:
        return EngineFacts(*self._value_of("[sys.version.split()[0], f'{sys.version} {hash(sys.version)}']"))

    def _bundle(self, name: str, files: Iterable[Path]) -> None:
        if (self._bytecode / name).exists():
            return
        sources = {"_fmap.__init__": b"", "_fmap.sandbox.__init__": b""} | {
            ".".join(["_fmap", *path.relative_to(_PACKAGE).with_suffix("").parts]): path.read_bytes()
            for path in files
        }
        bytecode = _BYTECODE.format(source="source", name="f'<{name}>'")
        modules = self._value_of(f"{{name: {bytecode} for name, source in {sources!r}.items()}}")
        self._keep(name, marshal.dumps(modules, wire.MARSHAL_VERSION))

    def _value_of(self, expression: str) -> Any:
        """Evaluate an expression in a new instance, which runs nothing else."""
        program = f"import marshal, sys; print(marshal.dumps({expression}, {wire.MARSHAL_VERSION}).hex())"
        result = self._new_instance(resource_limits=eryx.ResourceLimits.unlimited()).execute(program)
        return marshal.loads(bytes.fromhex(result.stdout_text))

    def _keep(self, name: str, content: bytes) -> None:
        draft = self._bytecode / f".{os.urandom(8).hex()}"
        try:
            with open(draft, "wb") as file:
                file.write(content)
                file.flush()
                os.fsync(file.fileno())
            os.replace(draft, self._bytecode / name)
        except OSError:
            draft.unlink(missing_ok=True)
            if not (self._bytecode / name).exists():  # Windows cannot replace one that is being read
                raise


def _maker_of_instances(folder: str) -> Callable[..., Any]:
    """A function that makes an instance.

    Where the engine cannot map its code, as on a `noexec` disk or in Wine, the code is read into memory.
    """
    try:
        eryx.Sandbox()
    except eryx.InitializationError:
        if not (unpacked := sorted(Path(folder).glob("eryx-embedded/*.cwasm"))):
            raise
        return partial(eryx.SandboxFactory.load(unpacked[0]).create_sandbox)
    return partial(eryx.Sandbox)
