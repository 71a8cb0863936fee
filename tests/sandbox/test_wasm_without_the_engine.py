"""The parts of `--runner wasm` that need no engine. `test_wasm.py` has the rest."""

import io
import os
import subprocess
import sys
import tomllib

import pytest
from hypothesis import given
from hypothesis import strategies as st
from packaging.requirements import Requirement

import failuremap
from failuremap.record.findings import Code, Finding, Severity
from failuremap.sandbox.jobs import Ending, Execution
from failuremap.sandbox.kernel.kernel_sandbox import KernelSandbox
from failuremap.sandbox.server import wire
from failuremap.sandbox.wasm import mailboxes
from failuremap.sandbox.wasm.installation import engine_folder
from failuremap.sandbox.wasm.wasm_sandbox import WasmSandbox
from failuremap.sandbox.wasm.worker_messages import Ended, Pulse, Started, line_of
from failuremap.sandbox.wasm.worker_process import Stream
from failuremap.verifying.consistency import status
from failuremap.verifying.reproduction import reproduction
from tests.support.records import PUBLISHED_FILES, ROOT
from tests.support.running import fmap, fmap_after


@pytest.mark.parametrize(("arguments", "abi"), [((), "0"), (("--runner", "wasm"), "")])
def test_where_nothing_can_serve_the_message_names_the_extra(arguments, abi):
    environment = os.environ | {"FMAP_LANDLOCK_ABI": abi}
    done = fmap_after("sys.modules['eryx'] = None", "verify", *PUBLISHED_FILES, *arguments, env=environment)
    assert (done.returncode, done.stdout, '".[wasm]"' in done.stderr) == (3, "", True)


def test_the_engine_cannot_run_another_python():
    done = fmap("verify", *PUBLISHED_FILES, "--runner", "wasm", "--python", sys.executable)
    assert (done.returncode, "--python cannot go with --runner wasm" in done.stderr) == (2, True)


@pytest.mark.parametrize(
    ("system", "machine", "python", "has_a_wheel"),
    [
        ("darwin", "arm64", "cpython 3.12", True),
        ("darwin", "x86_64", "cpython 3.14", True),
        ("win32", "AMD64", "cpython 3.13", True),
        ("linux", "x86_64", "cpython 3.13", True),
        ("linux", "aarch64", "cpython 3.13", True),
        ("win32", "ARM64", "cpython 3.13", False),
        ("darwin", "arm64", "cpython 3.11", False),
        ("linux", "x86_64", "pypy 3.12", False),
        ("linux", "ppc64le", "cpython 3.13", False),
        ("freebsd14", "amd64", "cpython 3.13", False),
    ],
)
def test_the_engine_comes_only_with_the_extra_and_where_it_has_a_wheel(system, machine, python, has_a_wheel):
    def has_the_engine(requirements):
        needed = map(Requirement, requirements)
        return "pyeryx" in {item.name for item in needed if not item.marker or item.marker.evaluate(host)}

    project = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
    host = {"sys_platform": system, "platform_machine": machine}
    host["implementation_name"], host["python_version"] = python.split()
    assert not has_the_engine(project["dependencies"])  # a free-threaded Python has the same markers
    assert has_the_engine(project["optional-dependencies"]["wasm"]) == has_a_wheel


def test_nothing_on_the_way_to_the_engine_needs_posix():
    package = ROOT / "failuremap"
    folders = ("cli", "verifying", "authoring", "gating", "auditing", "grading", "pools")
    files = [path for folder in folders for path in (package / folder).rglob("[a-z]*.py")]
    files += [package / "sandbox/choice.py", package / "sandbox/wasm/wasm_sandbox.py"]
    program = "import os, sys; del os.fork; sys.modules.update(fcntl=None, resource=None, pwd=None)\n"
    program += "".join(f"import {'.'.join(path.relative_to(ROOT).with_suffix('').parts)}\n" for path in files)
    subprocess.run([sys.executable, "-c", program], check=True)


@pytest.mark.parametrize(
    ("codes", "warnings", "strict", "expected"),
    [
        ([Code.INCONCLUSIVE], [], False, "error"),
        ([Code.INCONCLUSIVE, Code.SOURCE_DIGEST], [], False, "failed"),
        ([Code.INCONCLUSIVE], [Code.ROUNDED], False, "error"),
        ([], [Code.INCONCLUSIVE], False, "verified"),
        ([], [Code.INCONCLUSIVE], True, "error"),
    ],
)
def test_an_inconclusive_run_neither_fails_a_record_nor_shields_one(codes, warnings, strict, expected):
    findings = [Finding(code, "") for code in codes]
    findings += [Finding(code, "", severity=Severity.WARNING) for code in warnings]
    assert status(findings, strict=strict) == expected


def test_a_sandbox_that_cannot_refute_turns_a_failure_into_inconclusive():
    (record,) = failuremap.load(ROOT / "records/FA-86501.json")
    runs = [Execution(Ending.TIMEOUT, cause="too slow")]
    found = [
        (finding.code, finding.message)
        for kind in (KernelSandbox, WasmSandbox)
        for finding in reproduction(record.stage("broken"), runs, kind.capabilities, stdout_agrees=True)
    ]
    assert found == [("timeout", "too slow"), ("inconclusive", "in WebAssembly, too slow")]


class Trickle(io.BytesIO):
    def __init__(self, content, step):
        super().__init__(content)
        self.step = step

    def read(self, _):
        return super().read(self.step)


@given(st.lists(st.sampled_from([b"x", b"\n", b"SECRE", line_of(Ended("exited"))])), st.integers(1, 40))
def test_a_scripts_output_is_told_from_the_workers_news_wherever_it_is_cut(parts, step):
    def said(news):
        return b"SECRET" + line_of(news)

    during = b"".join(part + said(Pulse(1)) for part in parts) + b"".join(parts)
    content = b"before" + said(Started()) + during + said(Ended("timeout")) + b"after"
    stream = Stream(Trickle(content, step), b"SECRET", lambda: None)
    stream.thread.join()
    assert (stream.output, stream.end.ending) == (2 * b"".join(parts), "timeout")


@pytest.mark.parametrize(
    ("answers", "agrees", "asked"),
    [([b"a", b"b"], True, 2), ([b"a"], False, 2), ([b"x", b"b"], False, 1), ([b"a", b"b", b"c"], False, 2)],
)
def test_a_replay_tells_the_next_round_only_to_a_repair_that_has_answered(tmp_path, answers, agrees, asked):
    mailboxes.make(mailbox := tmp_path / "mailbox")
    replayer = mailboxes.Replayer(mailbox, [([b"1"], [b"a"]), ([b"2"], [b"b"])])
    for byte in b"".join(map(wire.frame, answers)):
        replayer.send(bytes([byte]))
    replayer.close()
    assert replayer.agrees == agrees
    assert (mailbox / "inbox").read_bytes() == b"".join(map(wire.frame, [b"1", b"2"][:asked]))
    assert (mailbox / "hung-up").exists()


@pytest.mark.parametrize(
    ("name", "mode", "is_used"),
    [
        ("", 0o755, True),
        ("", 0o1777, True),
        ("", 0o777, False),
        ("failuremap", 0o770, False),
        ("failuremap/wasm-1-engine", 0o1777, False),
    ],
)
def test_the_engine_is_unpacked_only_where_no_other_user_can_write(
    tmp_path, monkeypatch, name, mode, is_used
):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    (tmp_path / name).mkdir(parents=True, exist_ok=True)
    (tmp_path / name).chmod(mode)
    folder = engine_folder("engine")
    assert (folder.path.startswith(str(tmp_path)), folder.is_temporary) == (is_used, not is_used)
    assert os.stat(folder.path).st_mode & 0o777 == 0o700
