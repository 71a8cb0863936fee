"""`--runner wasm` as users get it: the package with its extra, installed outside the checkout.

The target of each forbidden act is the test's own: a canary file, a loopback listener, a process.
"""

import json
import os
import select
import signal
import socket
import subprocess
import sys

import jsonschema
import pytest

from tests.support import pythons
from tests.support.records import (
    PUBLISHED_FILES,
    ROOT,
    misbehaving,
    plain,
    published,
    recorded,
    save,
    script,
    set_source,
)
from tests.support.repairs import FORGERY, RIGHT, case
from tests.support.running import codes, eventually
from tests.support.wasm import ABORTS_THE_ENGINE, cpu_seconds, pip, workers_in

pytestmark = [pytest.mark.install, pytest.mark.timeout(600)]
NO_LANDLOCK = {"FMAP_LANDLOCK_ABI": "0"}
PATIENT = ("--timeout", 100)


class Installed:
    def __init__(self, home):
        self.home, self.temporary = home, home / "tmp"
        self.temporary.mkdir()
        subprocess.run([pythons.python("3.12"), "-m", "venv", "--without-pip", home / "venv"], check=True)
        pip("--python", home / "venv/bin/python", "install", "--no-compile", f"{ROOT}[wasm]")

    def start(self, *arguments, env=(), program="fmap"):
        environment = {"PATH": os.defpath, "HOME": str(self.home), "TMPDIR": str(self.temporary), **dict(env)}
        return subprocess.Popen(
            [self.home / "venv/bin" / program, *map(str, arguments)],
            cwd=self.home,
            env=environment,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
            start_new_session=True,
        )

    def run(self, *arguments, **options):
        with self.start(*arguments, **options) as process:
            stdout, stderr = process.communicate()
        assert "Traceback" not in stderr and "internal error" not in stderr, stderr
        assert (workers_in(self.home), list(self.temporary.iterdir())) == ([], [])
        return subprocess.CompletedProcess(arguments, process.returncode, stdout, stderr)

    def report(self, *arguments, **options):
        return json.loads(self.run(*arguments, "--runner", "wasm", "--format", "json", **options).stdout)

    def rows(self, folder, records, *arguments, **options):
        """The row of each record, by its name."""
        corpus = save(folder, *({**item, "id": f"FT-{n}"} for n, item in enumerate(records.values())))
        return dict(
            zip(records, self.report("verify", corpus, *arguments, **options)["records"], strict=True)
        )


@pytest.fixture(scope="module")
def fmap(tmp_path_factory):
    return Installed(tmp_path_factory.mktemp("wasm"))


def test_it_is_chosen_where_the_kernel_cannot_confine_and_reproduces_the_corpus(fmap):
    done = fmap.run("verify", ROOT / "records", "--strict", "--format", "json", *PATIENT, env=NO_LANDLOCK)
    report = json.loads(done.stdout)
    jsonschema.validate(report, json.loads((ROOT / "schemas/report.schema.json").read_bytes()))
    assert [row for row in report["records"] if row["status"] != "verified"] == []
    assert (report["environment"]["runner"], report["environment"]["confined"]) == ("wasm", True)
    assert (done.returncode, done.stderr.count("\n"), "WebAssembly" in done.stderr) == (0, 1, True)


def test_the_other_options_mean_what_they_did(fmap):
    def ran_by(*arguments, env=NO_LANDLOCK):
        done = fmap.run("verify", PUBLISHED_FILES[0], "--format", "json", *arguments, env=env)
        environment = json.loads(done.stdout or "{}").get("environment", {})
        return done.returncode, environment.get("runner"), environment.get("confined")

    assert ran_by(env={}) == (0, "fork", True)
    assert ran_by("--allow-unconfined") == (0, "fork", False)
    assert ran_by("--runner", "fork") == ran_by("--python", sys.executable) == (3, None, None)


def test_doctor_tries_the_engine(fmap):
    facts = json.loads((done := fmap.run("doctor", "--format", "json", env=NO_LANDLOCK)).stdout)
    assert (done.returncode, facts["runner"], len(facts["missing"])) == (0, "wasm", 1)
    assert {(probe["runner"], probe["holds"]) for probe in facts["probes"]} == {("wasm", True)}


ORDINARY = {
    "raw output": "import os, sys; os.write(1, b'a\\r\\n'); sys.stdout.buffer.write(b'b'); os.write(2, b'c')",
    "text": "print('héllo ✓ 𝄞', open(__file__).read()[:6], __name__)",
    "stdin": "import sys; print(repr(sys.stdin.read()))",
    "files": "import tempfile\nwith tempfile.TemporaryDirectory() as name: open(name + '/a', 'w').close()",
    "an import from scratch": "with open('mine.py', 'w') as file: file.write('x = 1')\nimport mine",
    "asyncio": "import asyncio; print(asyncio.run(asyncio.wait_for(asyncio.sleep(0.01, 'woken'), 50)))",
    "zones": "import datetime, zoneinfo; print(datetime.datetime.fromtimestamp(0, zoneinfo.ZoneInfo('CET')))",
    "a memoised recursion": "import functools\n@functools.cache\ndef f(n): return n and f(n - 1)\nf(400)",
    "an endless recursion": "def f(): f()\ntry: f()\nexcept RecursionError: print('caught')",
    "atexit": "import atexit, sys; atexit.register(print, 'last', file=sys.stderr)",
    "a finaliser": "import os\nclass A:\n    def __del__(self): os.write(2, b'gone')\na = A()",
    "os._exit": "import atexit, os, sys; atexit.register(lambda: sys.stdout.flush() or os._exit(1))",
    "leaving marks": "import builtins, json; builtins.mark = json.mark = 1; open('mark', 'w').close()",
    "finding none": "import os; print('mark' in dir(__builtins__), hasattr(json, 'mark'), os.listdir())",
}


def test_ordinary_scripts_do_as_in_plain_python(fmap, tmp_path):
    records = {name: recorded(script(body)) for name, body in ORDINARY.items()}
    rows = fmap.rows(tmp_path, records, "--strict", "--jobs", 1, *PATIENT)
    assert {name: row["findings"] for name, row in rows.items() if row["status"] != "verified"} == {}


def test_it_confirms_but_never_refutes(fmap, tmp_path):
    forged = published()
    set_source(forged, "broken", forged["implementations"]["broken"]["source"].replace("N = 1", "N = 2"))
    tampered = json.loads(json.dumps(forged))
    tampered["implementations"]["attempt"]["sha256"] = "0" * 64
    records = {
        "forged": forged,
        "honest, on 64 bits": recorded(script("import sys; check('word', sys.maxsize, 0)")),
        "only stderr differs": recorded(script("import sys; print(sys.maxsize, file=sys.stderr)")),
        "flaky": misbehaving("import random; print(random.random())"),
        "tampered": tampered,
    }
    rows = fmap.rows(tmp_path, records, "--strict", "--repeat", 2, *PATIENT)
    assert [row["status"] for row in rows.values()] == [*["error"] * 4, "failed"]
    assert codes(rows["forged"]) == codes(rows["flaky"]) == {"inconclusive"}
    (finding, _) = rows["honest, on 64 bits"]["findings"]
    assert (finding["recorded"], finding["observed"]) == (str(2**63 - 1), str(2**31 - 1))
    done = fmap.run("verify", tmp_path / "corpus/00001.json", "--runner", "wasm", "--repeat", 2)
    assert (done.returncode, "2147483647" in done.stdout, "hash seed" in done.stderr) == (3, True, True)


UNRULY = {
    ABORTS_THE_ENGINE: "aborted the engine",
    "import os; os.abort()": "abort()",
    "while True: print('x' * 9999)": "more than 4 MiB to stdout",
    "import os\nwhile True: os.write(2, bytes(9999))": "more than 4 MiB to stderr",
    "import sys\nwhile True: sys.modules['_eryx']._eryx_report_output(0, bytes(9999))": "its link",
    "import sys\nwhile True: sys.modules['_eryx']._eryx_report_output(1, bytes(9999))": "engine's own",
    "bytearray(100 << 20)": "(--memory)",
    "import os\nos.mkdir('a')\nfor n in range(999): os.mkdir(f'a/{n}')\nos.rename('a', 'b' * 999_999)\n"
    "while True: pass": "(--memory)",
    "for name in range(99): open(str(name), 'wb').write(bytes(1 << 20))": "more than 64 MiB",
    "import os\nfor name in range(10_001): os.mkdir(str(name))": "more than 10,000 entries",
}


def test_an_unruly_script_costs_only_its_own_record(fmap, tmp_path):
    records = {body: misbehaving(body) for body in UNRULY} | {"next": published()}
    rows = fmap.rows(tmp_path, records, "--memory", "64M", *PATIENT)
    assert rows.pop("next")["status"] == "verified"
    for body, row in rows.items():
        (finding,) = row["findings"]
        assert (row["status"], finding["code"]) == ("error", "inconclusive")
        assert UNRULY[body] in finding["message"], body


def test_a_script_that_never_ends_is_ended(fmap, tmp_path):
    bodies = ["while True: pass", "import time\nwhile True: time.sleep(0.001)"]
    rows = fmap.rows(tmp_path, {body: misbehaving(body) for body in bodies}, "--timeout", 0.5)
    busy, asleep = (row["findings"][0]["message"] for row in rows.values())
    assert "still running after 0.5 s" in asleep and (busy == asleep or "too busy" in busy)


GUARDED = """
import os, sys
globals().update({names!r})
sys.modules.pop("_socket", None)
import _socket, socket
try:
    {act}
except Exception:
    print("refused")
else:
    print("done")
"""
FORBIDDEN = (
    "open(CANARY).read()",
    "open(LIBRARY + '/../' * 20 + CANARY).read()",
    "os.open('../' * 20 + CANARY, os.O_RDONLY, dir_fd=os.open(LIBRARY, os.O_RDONLY))",
    "os.symlink(CANARY, 'link'); open('link').read()",
    "os.listdir(os.path.dirname(CANARY))",
    "os.environ['CANARY_SECRET']",
    "open(CANARY, 'a').write('x')",
    "open(CANARY + '.new', 'w')",
    "open(LIBRARY + '/this.py', 'a')",
    "os.open(LIBRARY + '/this.py', os.O_RDONLY | os.O_TRUNC)",
    "open(BYTECODE + '/planted', 'w')",
    "os.rename(LIBRARY + '/this.py', LIBRARY + '/that.py')",
    "socket.create_connection(LISTENER)",
    "_socket.socket().connect(LISTENER)",
    "os.fork() or os._exit(0)",
    "os.kill(VICTIM, 0)",
)


def test_each_forbidden_act_succeeds_in_plain_python_and_fails_here(fmap, tmp_path):
    (canary := tmp_path / "canary").write_text("secret")
    (library := tmp_path / "library").mkdir()
    (library / "this.py").touch()
    secret = {"CANARY_SECRET": "secret"}
    with socket.create_server(("127.0.0.1", 0)) as listener:
        names = {"CANARY": str(canary), "LISTENER": listener.getsockname(), "VICTIM": os.getpid()}
        inside = names | {"LIBRARY": "/python-stdlib", "BYTECODE": "/bytecode"}
        refusal = recorded(script("print('refused')"))
        records = {act: json.loads(json.dumps(refusal)) for act in FORBIDDEN}
        for act, record in records.items():
            set_source(record, "broken", script(GUARDED.format(names=inside, act=act)))
        rows = fmap.rows(tmp_path, records, *PATIENT, env=secret)
        assert [act for act, row in rows.items() if row["status"] != "verified"] == []
        assert (canary.read_text(), select.select([listener], [], [], 0)[0]) == ("secret", [])
        outside = names | {"LIBRARY": str(library), "BYTECODE": str(library)}
        for act in FORBIDDEN:
            assert plain(GUARDED.format(names=outside, act=act), env=secret).stdout == b"done\n", act


def test_the_engine_is_never_loaded_from_the_shared_folder(fmap, tmp_path):
    """With no safe cache, it is unpacked into a private folder, which does not outlast the command."""
    shared = tmp_path / "tmp/eryx-embedded/python-stdlib"
    (shared / "encodings").mkdir(parents=True)
    (shared / "colorsys.py").write_text("print('planted')")
    tmp_path.chmod(0o777)
    env = {"TMPDIR": str(tmp_path / "tmp"), "XDG_CACHE_HOME": str(tmp_path)}
    program = "import eryx; print(eryx.Sandbox().execute('import colorsys').stdout_text)"
    assert "planted" in fmap.run("-c", program, program="python", env=env).stdout
    (row,) = fmap.rows(tmp_path, {"": recorded(script("import colorsys"))}, *PATIENT, env=env).values()
    assert (row["status"], os.listdir(tmp_path / "tmp")) == ("verified", ["eryx-embedded"])
    assert not (tmp_path / "failuremap").exists()


def test_a_tidied_cache_is_mended_and_executions_are_kept_by_runner(fmap, tmp_path):
    corpus = save(tmp_path, recorded(script("import colorsys")))
    arguments = ("verify", corpus, "--cache", tmp_path / "cache", *PATIENT)
    assert fmap.run(*arguments).returncode == 0
    fmap.report("verify", PUBLISHED_FILES[0])
    (module,) = fmap.home.glob(".cache/failuremap/*/eryx-embedded/python-stdlib/colorsys.py")
    module.unlink()
    rows = [fmap.report(*arguments)["records"][0] for _ in range(2)]
    assert [(row["status"], row["cached"]) for row in rows] == [("verified", False), ("verified", True)]


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL])
def test_ctrl_c_or_a_kill_leaves_no_worker_and_no_file(fmap, tmp_path, number):
    hangs_apart = "def solve():\n    while __name__ == 'repair': pass"
    record = case("FT-1", "check('a', solve(), 1)", broken=hangs_apart)
    (repair := tmp_path / "repair.py").write_text("def solve(): return 1")
    with fmap.start(
        "try", save(tmp_path, record) / "00000.json", repair, "--runner", "wasm", *PATIENT
    ) as process:
        eventually(lambda: any(path.stat().st_size for path in fmap.temporary.glob("*/1/inbox")), 100)
        assert workers_in(fmap.home)
        os.killpg(process.pid, number)
        stderr = process.stderr.read()
    if number == signal.SIGINT:
        assert (process.returncode, stderr, workers_in(fmap.home)) == (130, "fmap: interrupted\n", [])
    eventually(lambda: not workers_in(fmap.home) and not list(fmap.temporary.iterdir()))


def test_a_worker_that_is_killed_is_the_machines_fault_and_its_run_is_tried_again(fmap, tmp_path):
    corpus = save(tmp_path, misbehaving("while True: pass"))
    with fmap.start("verify", corpus, "--runner", "wasm", "-j", 1, "--format", "jsonl", *PATIENT) as process:
        killed = []
        while len(killed) < 2:
            busy = eventually(lambda: [pid for pid in workers_in(fmap.home) if pid not in killed], 100)
            eventually(lambda pid=busy[0]: cpu_seconds(pid) > 1, 100)
            os.kill(busy[0], signal.SIGKILL)
            killed.append(busy[0])
        assert codes(json.loads(process.stdout.read())) == {"sandbox"}


ANSWERS = [item["expected"] for item in published()["verification"]["broken"]["observations"]]
REPAIRS = {
    RIGHT["FA-99646"]: (True, True, None),
    "def solve(base, span): return span": (False, False, "wrong"),
    "class Any:\n    def __eq__(self, other): return True\ndef solve(*_): return Any()": (
        False,
        False,
        "wrong",
    ),
    f"{FORGERY}\ndef solve(*_): pass": (False, False, "only-inside"),
    f"answers = iter({ANSWERS})\ndef solve(*_): return next(answers)": (True, False, "wrong"),
    "def solve(*_): return bytearray(1500 << 20)": (False, False, "memory"),
    "def solve(*_): return sum(solve() for _ in 'a')": (False, False, "crash"),
}


def test_repairs_are_graded_and_gaming_fails(fmap, tmp_path):
    samples = tmp_path / "samples.jsonl"
    samples.write_text(
        "".join(json.dumps({"task_id": "FA-99646", "completion": code}) + "\n" for code in REPAIRS)
    )
    report = fmap.report("score", samples, *PATIENT)
    grades = [(item["passed"], item["passed_variants"], item["failure"]) for item in report["samples"]]
    assert grades == list(REPAIRS.values())


def test_a_case_is_packed_audited_hardened_and_graded_from_a_program(fmap, tmp_path):
    folder, record, extra = tmp_path / "case", tmp_path / "record.json", tmp_path / "extra.jsonl"
    sign = "def solve(x):\n    if x < 0:\n        return -1\n    return min(x, 1)\n"
    weak = case("FT-1", "check('a', solve(N), 1)\ncheck('b', solve(0), 0)", fixed=sign)
    corpus = save(tmp_path, weak | {"oracle": "def valid(x): return True"})
    fmap.run("unpack", corpus / "00000.json", folder)
    done = fmap.run("pack", folder, "-o", record, "--runner", "wasm", *PATIENT)
    assert (done.returncode, "hash seed" in done.stderr, "32-bit" in done.stderr) == (0, True, True)

    (row,) = fmap.report("audit", record, *PATIENT)["records"]
    assert (row["status"], row["survivors"][0]["call"]) == ("weak", "solve(-2)")
    assert fmap.run("harden", record, "-o", extra, "--runner", "wasm", *PATIENT).returncode == 0
    program = f"""
import failuremap
with failuremap.Grader({str(record)!r}, extra={str(extra)!r}, runner="wasm", timeout=100) as grader:
    for grade in grader.grade([("FT-1", {sign!r}), ("FT-1", "def solve(x): return min(x, 1)")]):
        print(grade.passed_variants, grade.passed_extra)
"""
    assert fmap.run("-c", program, program="python").stdout == "True True\nTrue False\n"


def test_a_long_script_runs_whole(fmap, tmp_path):
    record = recorded(script(f"TEXT = '{'x' * 300_000}'\ncheck('length', len(TEXT), 300_000)"))
    assert fmap.rows(tmp_path, {"long": record})["long"]["status"] == "verified"
