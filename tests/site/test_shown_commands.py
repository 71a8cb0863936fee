"""Each command that a page shows is run, in a folder that holds only what the page offers."""

import copy
import html
import re
import shlex
import shutil
import sys
from urllib.request import urlopen

import pytest

from failuremap.record.findings import Code
from tests.support.records import misbehaving, published, recorded, save, script
from tests.support.repairs import ONE_VARIANT, case
from tests.support.running import fmap
from tests.support.site import forged_to_a_pass, ours
from tests.support.targets import recent

pytestmark = pytest.mark.slow


class Reader:
    def __init__(self, site, stem, folder):
        self.page, self.folder = (site / f"cases/{stem}.html").read_text("utf-8"), folder
        folder.mkdir()
        for name in re.findall(r'href="([\w.-]+\.json)" download', self.page):
            shutil.copy(site / "cases" / name, folder)
        for address, name in re.findall(r'href="(data:text[^"]+)" download="([^"]+)"', self.page):
            (folder / name).write_bytes(urlopen(address).read())

    def part(self, start, end="</section>"):
        return self.page.partition(start)[2].partition(end)[0]

    def commands(self, start, end="</section>"):
        return list(map(html.unescape, re.findall(r"<code>(fmap [^<]+)</code>", self.part(start, end))))

    def run(self, command):
        return fmap(*shlex.split(command)[1:], cwd=self.folder)


def reader_of(tmp_path, *records, options=(), stem=None):
    fmap("site", save(tmp_path, *records), "-o", tmp_path / "site", *options)
    return Reader(tmp_path / "site", stem or records[0]["id"], tmp_path / "reader")


def edited(record):
    record = copy.deepcopy(record)
    record["implementations"]["broken"]["source"] += "# a note\n"
    return record


def exiting_otherwise():
    record = published()
    record["verification"]["broken"]["exit_code"] = 7
    return record


@pytest.mark.parametrize(
    ("make", "code"),
    [
        (lambda: edited(published()), "source-digest"),
        (lambda: edited(ours("FX-210")) | {"checks": 1}, "inconsistent"),
        (lambda: ours("FX-210") | {"title": "Edited"}, "case-digest"),
        (lambda: forged_to_a_pass(published("FA-86501")), "observation"),
        (lambda: misbehaving("print('more')"), "stdout"),
        (exiting_otherwise, "exit-code"),
    ],
)
def test_a_remedy_mends_the_record(tmp_path, make, code):
    reader = reader_of(tmp_path, make())
    (verify,) = reader.commands('id="try"')
    assert reader.run(verify).returncode == 1
    remedy = reader.commands(f"<code>{code}</code></h2>", "</section>")[:2]
    assert [(done := reader.run(command)).returncode and done.stderr for command in remedy] == [0, 0]
    assert reader.run(verify).returncode == 0


def test_a_script_that_crashes_is_mended_between_the_two_commands(tmp_path):
    reader = reader_of(tmp_path, misbehaving("1 / 0"))
    unpack, pack = reader.commands("<code>crash</code>")[:2]
    assert reader.run(unpack).returncode == 0
    assert "broken.py:1: crash" in reader.run(pack).stderr
    path = reader.folder / "FA-99646-case/broken.py"
    path.write_text(path.read_text().replace("1 / 0", ""))
    assert reader.run(pack).returncode == 0


def test_every_command_in_a_remedy_is_whole(tmp_path):
    commands = {command for code in Code for command in re.findall(r"`(fmap [^`]+)`", code.remedy)}
    assert len(commands) > 5
    for number, command in enumerate(sorted(commands)):
        (folder := tmp_path / str(number)).mkdir()
        (save(folder, published()) / "00000.json").rename(folder / "RECORD")
        if command.startswith("fmap pack"):
            fmap("unpack", "RECORD", "CASE", cwd=folder)
        done = fmap(*command.split()[1:], cwd=folder)
        assert done.returncode == 0, command + done.stderr


def with_a_warning():
    record = published()
    record["verification"]["broken"]["stderr"] = "other"
    return record


@pytest.mark.parametrize(
    ("make", "options"),
    [
        (with_a_warning, ["--strict"]),
        (lambda: recorded(script("check('a', hash('a') % 1000, 0)")), ["--repeat", "3"]),
        (lambda: misbehaving("import time; time.sleep(2)"), ["--timeout", "0.5", "--runner", "spawn"]),
        (lambda: misbehaving("bytes(200 << 20)"), ["--memory", "100M", "--python", sys.executable]),
    ],
)
def test_the_command_gives_the_verdict_of_the_page(tmp_path, make, options):
    reader = reader_of(tmp_path, make(), options=options)
    (verify,) = reader.commands('id="try"')
    assert (reader.run(" ".join(verify.split()[:3])).returncode, reader.run(verify).returncode) == (0, 1)
    assert ('data-status="failed"' in reader.page, "/" in verify, "git+" in reader.page) == (
        True,
        False,
        False,
    )


def test_the_command_of_a_duplicate_finds_the_duplicate(tmp_path):
    reader = reader_of(tmp_path, published(), published(), stem="FA-99646.2")
    (verify,) = reader.commands('id="try"')
    assert "duplicate-id  FA-99646.2.json" in reader.run(verify).stdout


def test_the_starting_file_is_graded_with_the_options_of_the_build(tmp_path):
    reader = reader_of(tmp_path, recent(), options=["--python", "recorded", "--timeout", "30"])
    verify, grade = map(reader.run, commands := reader.commands('id="try"'))
    assert (verify.returncode, grade.returncode, "again" in grade.stdout) == (0, 1, True)
    assert ["--timeout 30" in command for command in commands] == [True, True]


def test_a_repair_of_an_ungradable_record_can_be_tried(tmp_path):
    source = script("def solve(x):\n    observations.clear()\n    return x\ncheck('a', solve(1), 1)")
    reader = reader_of(tmp_path, recorded(source))
    _, grade = reader.commands('id="try"')
    assert [reader.run(words).returncode for words in (grade.replace("--trust-repairs", ""), grade)] == [3, 1]


def capped():
    broken, fixed = (f"def solve(size, most):\n    return {text}" for text in ("size", "min(size, most)"))
    return case("FT-1", "check('over', solve(9, 5), 5)", broken=broken, fixed=fixed, selector=ONE_VARIANT)


@pytest.mark.parametrize("make", [published, capped, recent])
def test_the_steps_for_a_weak_record_without_an_oracle_make_it_hold(tmp_path, make):
    reader = reader_of(tmp_path, record := make(), options=["--audit"])
    unpack, fix, pack = reader.commands('id="closing"')
    starter = html.unescape(reader.part('class="starter" tabindex="0"><code>', "</code>"))
    assert reader.run(unpack).returncode == 0
    mended = starter.replace("[s,e]", "[s - base, e - base]")
    (reader.folder / f"{record['id']}-case/oracle.py").write_text(mended)
    for command in (fix, pack):
        done = reader.run(command)
        assert done.returncode == 0, done.stdout + done.stderr
    assert fmap("audit", f"{record['id']}-case", "--strict", cwd=reader.folder).returncode == 0
    assert "e - base" not in (reader.folder / f"{record['id']}.json").read_text()


def test_a_check_that_needs_a_private_observe_is_not_shown(tmp_path):
    (tmp_path / "oracles").mkdir()
    (tmp_path / "oracles/FT-1.py").write_text(
        "def observe(solve, *given):\n    return [solve(*given), 'secret']"
    )
    options = ["--oracles", tmp_path / "oracles"]
    reader = reader_of(tmp_path, capped(), options=["--audit", *options])
    assert "check('given" in fmap("audit", tmp_path / "corpus", *options).stdout
    assert ("Hole 1" in reader.page, "observe" in reader.part('id="hole-1"')) == (True, False)
