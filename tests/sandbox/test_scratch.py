import os

import pytest

from failuremap.sandbox.kernel.scratch import Scratch


@pytest.fixture
def scratch(tmp_path):
    (tmp_path / "scratch").mkdir()
    scratch = Scratch(str(tmp_path / "scratch"))
    scratch.place(b"pass")
    yield scratch
    scratch.remove()
    assert not (tmp_path / "scratch").exists()


def test_a_shorter_script_leaves_no_tail_of_the_last(scratch, tmp_path):
    scratch.place(b"1")
    assert (tmp_path / "scratch/script.py").read_bytes() == b"1"
    assert scratch.is_untouched()


def test_the_limit_on_size_is_exact(scratch, tmp_path):
    file = tmp_path / "scratch/file"
    file.touch()
    os.truncate(file, 64 << 20)
    assert (scratch.is_untouched(), scratch.excess()) == (False, None)
    assert "64 MiB" in scratch.excess(unnamed_bytes=1)


def test_the_limit_on_entries_is_exact(scratch, tmp_path):
    for number in range(100):
        (tmp_path / f"scratch/{number}").mkdir()
        for inner in range(99):
            os.link(tmp_path / "scratch/script.py", tmp_path / f"scratch/{number}/{inner}")
    assert scratch.excess() is None
    (tmp_path / "scratch/one more").touch()
    assert "10,000 entries" in scratch.excess()


def test_links_out_of_the_folder_are_neither_measured_nor_emptied(scratch, tmp_path):
    outside = tmp_path / "outside"
    outside.mkdir(mode=0o750)
    (outside / "big").touch()
    os.truncate(outside / "big", 1 << 30)
    (tmp_path / "scratch/folder").symlink_to(outside)
    (tmp_path / "scratch/file").symlink_to(outside / "big")
    assert scratch.excess() is None
    scratch.clear()
    assert os.listdir(scratch.path) == []
    assert (os.listdir(outside), outside.stat().st_mode & 0o777) == (["big"], 0o750)
