"""A script cannot pass its fault off as the machine's, and no fault of the machine hides a proved one."""

import json
import os
import subprocess

import junitparser
import pytest

import failuremap
from tests.support import pythons
from tests.support.records import misbehaving, numbered, published, recorded, save, script, set_source
from tests.support.running import codes, fmap, report

LOW_LIMIT = ["prlimit", f"--as={700 << 20}"]
GREEDY = "bytes(900 << 20)"
NOTE = "import os; os.write(2, b'\\0fmap-exhausted:{}\\0'); os._exit(1)"
CLAIMS = {
    NOTE.format("threads"): "crash",
    NOTE.format("quota"): "crash",
    NOTE.format("disk"): "crash",
    NOTE.format("open-files"): "crash",
    NOTE.format("cpu"): "crash",
    NOTE.format("stack"): "crash",
    NOTE.format("memory"): "memory",
    NOTE.format("file-size"): "output-limit",
    'raise RuntimeError("can\'t start new thread")': "crash",
    "import errno; raise OSError(errno.EDQUOT, 'simulated')": "crash",
}


def test_a_script_cannot_blame_a_machine_that_has_room(tmp_path):
    result = failuremap.verify(save(tmp_path, *numbered(map(misbehaving, CLAIMS))))
    assert [(row.status, codes(row)) for row in result.records] == [
        ("failed", {code}) for code in CLAIMS.values()
    ]
    assert result.summary.exit_code == 1


@pytest.mark.slow
def test_a_real_limit_on_threads_is_an_error(tmp_path):
    # The limit counts a user's threads within a user namespace, but never holds for the machine's root.
    prefix = [pythons.program("unshare"), "--map-current-user", "prlimit", "--nproc=30"]
    if os.geteuid() == 0:
        rights = [f"--{kind}-caps=+dac_override" for kind in ("inh", "ambient")]
        prefix = [
            pythons.program("setpriv"),
            "--ruid=54321",
            *rights,
            "--bounding-set=-sys_admin,-sys_resource",
        ]
        prefix += ["prlimit", "--nproc=30"]
    if subprocess.run([*prefix, "true"], capture_output=True).returncode:
        pythons.lacking("a way to limit threads")
    body = """
        import threading
        for _ in range(50): threading.Thread(target=threading.Event().wait, daemon=True).start()
    """
    corpus = save(tmp_path, recorded(script(body)))
    assert report(corpus, "--memory", "8G")[0] == 0
    status, result = report(corpus, "--memory", "8G", "-j", 1, prefix=prefix)
    assert (status, "ulimit -u" in result["records"][0]["findings"][0]["message"]) == (3, True)


def test_a_fault_of_the_machine_hides_no_proved_fault(tmp_path):
    tampered = misbehaving(GREEDY)
    tampered["implementations"]["attempt"]["source"] += "#"
    forged = set_source(misbehaving(GREEDY), "attempt", published()["implementations"]["broken"]["source"])
    in_one_run = misbehaving(f"import os\nif os.environ['PYTHONHASHSEED'] == '0': {GREEDY}\nprint('more')")
    save(tmp_path, *numbered([tampered, forged, in_one_run]))
    (tmp_path / "fmap.toml").write_text('known_failures.FT-0 = {code = "source-digest", reason = "r"}')
    done = fmap("verify", "corpus", "--repeat", 2, "--format", "json", cwd=tmp_path, prefix=LOW_LIMIT)
    result = json.loads(done.stdout)
    assert [codes(row) for row in result["records"]] == [
        {"sandbox", code} for code in ("source-digest", "observation", "stdout")
    ]
    assert (done.returncode, result["summary"]) == (
        1,
        {"records": 3, "verified": 0, "failed": 3, "errors": 0},
    )
    assert "may have other faults" in result["records"][0]["findings"][-1]["message"]


def test_junit_names_the_proved_fault(tmp_path):
    record = set_source(misbehaving(GREEDY), "attempt", "raise SystemExit")
    done = fmap("verify", save(tmp_path, record), "--format", "junit", prefix=LOW_LIMIT)
    ((case,),) = junitparser.JUnitXml.fromstring(done.stdout.encode())
    assert [(type(item).__name__, item.type) for item in case.result] == [("Failure", "crash")]
