import os

import pytest

from failuremap.pools.local_pool import usable_cores

ALL = len(os.sched_getaffinity(0))
V1 = {"cpu,cpuacct/cpu.cfs_period_us": "100000\n"}


@pytest.mark.parametrize(
    ("membership", "files", "cores"),
    [
        ("0::/", {"cpu.max": "100000 100000\n"}, 1),
        ("0::/", {"cpu.max": "20000 100000\n"}, 1),
        ("0::/", {"cpu.max": "150000 100000\n"}, min(2, ALL)),
        ("0::/", {"cpu.max": "max 100000\n"}, ALL),
        ("0::/pod/box", {"pod/box/cpu.max": "max 100000\n", "pod/cpu.max": "100000 100000\n"}, 1),
        ("3:cpu,cpuacct:/docker/1", {**V1, "cpu,cpuacct/cpu.cfs_quota_us": "100000\n"}, 1),
        ("3:cpu,cpuacct:/", {**V1, "cpu,cpuacct/cpu.cfs_quota_us": "-1\n"}, ALL),
        ("4:memory:/", {}, ALL),
    ],
)
def test_a_cpu_quota_bounds_the_workers(tmp_path, membership, files, cores):
    tree = {
        "proc/self/cgroup": membership + "\n",
        **{f"sys/fs/cgroup/{name}": text for name, text in files.items()},
    }
    for name, text in tree.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    assert usable_cores(tmp_path) == cores
