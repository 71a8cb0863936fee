"""`fmap audit` on a case folder, and `--fix`."""

import pytest

from tests.support.records import save
from tests.support.repairs import ONE_VARIANT, case
from tests.support.running import fmap, strict_json
from tests.support.targets import recent

VALID = "def valid(size, most):\n    return type(size) is type(most) is int\n"


def unpacked(folder, record):
    assert fmap("unpack", save(folder, record), folder / "case").returncode == 0
    return folder / "case"


def capped(**fields):
    broken, fixed = (f"def solve(size, most):\n    return {text}" for text in ("size", "min(size, most)"))
    checks = "check('over', solve(9, 5), 5)"
    return case("FT-1", checks, broken=broken, fixed=fixed, selector=ONE_VARIANT, **fields)


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def test_it_adds_checks_until_the_case_holds(tmp_path):
    folder = unpacked(tmp_path, capped(oracle=VALID))
    for path in folder.glob("*.py"):
        path.write_bytes(path.read_bytes().replace(b"\n", b"\r\n"))
    done = fmap("audit", folder, "--fix", "--format", "json")
    assert (done.returncode, strict_json(done.stdout)["summary"]["held"]) == (0, 1), done.stderr
    assert "added" in done.stderr and "fmap pack" in done.stderr
    after = contents(folder)
    assert b"check('given " in b"".join(after.values())
    assert b"\n" not in after["broken.py"].replace(b"\r\n", b"")


def test_without_valid_it_only_lists_the_checks(tmp_path):
    before = contents(folder := unpacked(tmp_path, capped()))
    done = fmap("audit", folder, "--fix")
    assert (done.returncode, contents(folder)) == (1, before)
    assert "check('given " in done.stdout and "--assume-valid" in done.stderr


def test_a_case_that_does_not_pack_is_named_and_a_record_is_refused(tmp_path):
    folder = unpacked(tmp_path, capped())
    (folder / "fixed.py").write_text("def solve(:\n")
    done = fmap("audit", folder, "--fix")
    assert done.returncode == 1 and "the case does not pack" in done.stdout and "fixed.py" in done.stdout
    done = fmap("audit", "records/FA-99646.json", "--fix")
    assert done.returncode == 2 and "fmap unpack" in done.stderr


@pytest.mark.slow
@pytest.mark.parametrize(
    ("make", "options"),
    [
        (capped, ["--assume-valid"]),
        (lambda: capped(oracle=f"{VALID}def observe(solve, *given):\n    return [solve(*given)] * 2\n"), []),
        (lambda: recent(oracle="def valid(name, *given):\n    return all(item > 0 for item in given)\n"), []),
    ],
)
def test_the_packed_record_then_holds(tmp_path, make, options):
    folder = unpacked(tmp_path, make())
    assert fmap("audit", folder, "--strict").returncode == 1
    done = fmap("audit", folder, "--fix", *options)
    assert done.returncode == 0, done.stderr + done.stdout
    assert fmap("pack", folder, "-o", tmp_path / "new.json").returncode == 0
    assert fmap("audit", tmp_path / "new.json", "--strict").returncode == 0
