"""The package under Windows' CPython, in Wine, with the real engine."""

import json
import os
import pty
import signal
from contextlib import closing

import pytest

from tests.support.git import Checkout
from tests.support.records import misbehaving, numbered, published, recorded, save, script
from tests.support.repairs import RIGHT
from tests.support.running import codes, eventually
from tests.support.wasm import cpu_seconds, workers_in
from tests.support.wine import Wine, windows_path

pytestmark = [pytest.mark.install, pytest.mark.timeout(600)]
PATIENT = ("--timeout", 100)


@pytest.fixture(scope="module")
def wine(tmp_path_factory):
    with closing(Wine(tmp_path_factory.mktemp("windows"))) as wine:
        yield wine


def test_records_are_verified_and_an_unruly_one_costs_only_itself(wine, tmp_path):
    (folder := tmp_path / "my récords").mkdir()
    line_ends = recorded(script("import os; os.write(1, b'a\\r\\nb\\n\\x1a'); print('é✓')"))
    records = [misbehaving("while True: print('x' * 9999)"), published() | {"title": "✓"}, line_ends]
    for path in save(folder, *numbered(records), indent=1).iterdir():
        path.write_bytes(path.read_bytes().replace(b"\n", b"\r\n"))
    (report := tmp_path / "report.json").touch()
    verify, shown, named = wine.fmap(
        ["verify", "my récords\\corpus", "--format", "json", "-o", "report.json", "-j", 1, *PATIENT],
        ["show", windows_path(folder / "corpus/00001.json")],
        ["verify", "my récords", "--runner", "fork"],
        cwd=tmp_path,
    )
    result = json.loads(report.read_bytes())
    assert (verify[0], named[0], result["environment"]["runner"]) == (3, 3, "wasm")
    assert [codes(row) for row in result["records"]] == [{"inconclusive"}, set(), set()]
    assert result["records"][0]["path"] == "my récords\\corpus\\00000.json"
    assert "✓".encode() in shown[1] and b"\r" not in shown[1] + report.read_bytes()
    assert sorted(os.listdir(tmp_path)) == ["my récords", "report.json"]
    assert workers_in(wine.home) == []


def test_a_repair_is_graded_apart(wine, tmp_path):
    samples = [{"task_id": "FA-99646", "completion": RIGHT["FA-99646"].replace("\n", "\r\n")}]
    (tmp_path / "samples.jsonl").write_text("\r\n".join(map(json.dumps, samples)))
    arguments = ["score", "samples.jsonl", "--no-variants", "--format", "json", "-j", 1, *PATIENT]
    ((status, output),) = wine.fmap(arguments, cwd=tmp_path)
    assert (status, json.loads(output)["samples"][0]["passed"]) == (0, True)
    assert list(wine.home.glob("wine/drive_c/users/*/**/Temp/fmap-*")) == []


def test_the_gate_asks_git_and_not_a_program_among_the_records(wine, tmp_path):
    checkout = Checkout.new(tmp_path)
    checkout.write("records/deep/er/old.json", published("FA-86501"))
    checkout.write(".gitignore", b"ignored.json\n")
    checkout.commit()
    checkout.write("records/deep/er/new.json", published())
    checkout.write("records/deep/er/ignored.json", b"{")
    wine.write_program(tmp_path / "git.exe", "open('canary', 'w').close()")
    arguments = ["gate", "records", "--base", "main", "--format", "json", "--repeat", 1, "-j", 1, *PATIENT]
    ((status, output),) = wine.fmap(arguments, cwd=tmp_path)
    assert (status, [row["id"] for row in json.loads(output)["records"]]) == (0, ["FA-99646"])
    assert not (tmp_path / "canary").exists()
    wine.start("-c", "import subprocess; subprocess.run(['git'])", cwd=tmp_path).communicate()
    assert (tmp_path / "canary").exists()


def test_paths_on_another_drive_and_folders_with_either_slash(wine, tmp_path):
    (corpus := wine.home / "wine/drive_c/corpus").mkdir()
    (corpus / "good.json").write_text(json.dumps(recorded(script())))
    (corpus / "bad.json").write_text("{")
    sarif, unpacked, packed = wine.fmap(
        ["verify", "C:\\corpus\\bad.json", "--format", "sarif"],
        ["unpack", "C:/corpus/good.json", "cases\\one"],
        ["pack", "cases/one", "-o", "records/", "-j", 1, *PATIENT],
        cwd=tmp_path,
    )
    assert (sarif[0], unpacked[0], packed[0]) == (1, 0, 0)
    assert os.listdir(tmp_path / "records") == ["FT-1.json"]


@pytest.mark.parametrize("how", ["Ctrl-C", "a kill"])
def test_a_stop_leaves_no_worker(wine, tmp_path, how):
    """Ctrl-C is typed at a console."""
    corpus = save(tmp_path, misbehaving("while True: pass"))
    ours, console = pty.openpty()
    streams = dict.fromkeys(("stdin", "stdout", "stderr"), console)
    arguments = ("-m", "failuremap", "verify", corpus.name, "-j", 1, *PATIENT)
    with wine.start(*arguments, cwd=tmp_path, preexec_fn=lambda: os.login_tty(console), **streams) as process:
        eventually(lambda: any(cpu_seconds(pid) > 3 for pid in workers_in(wine.home)), 200, pause=0.2)
        if how == "Ctrl-C":
            os.write(ours, b"\x03")
        else:
            process.kill()
        assert process.wait() == (130 if how == "Ctrl-C" else -signal.SIGKILL)
        eventually(lambda: not workers_in(wine.home), pause=0.2)
    assert b"WebAssembly" in os.read(ours, 1 << 16)
    os.close(ours)
    os.close(console)
