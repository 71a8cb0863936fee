"""Each forbidden act succeeds under a plain interpreter and fails in the sandbox, on every Landlock ABI.

Every target is the test's own: a canary file, a loopback listener, a process.
"""

import os
import resource
import select
import signal
import socket
import subprocess
import sys
import sysconfig
from contextlib import ExitStack
from pathlib import Path

import pytest

from failuremap.pools.local_pool import LocalPool
from failuremap.sandbox.choice import prepare
from failuremap.sandbox.jobs import Job
from failuremap.sandbox.options import RunOptions
from tests.support.records import ROOT, plain
from tests.support.running import eventually, execute

SCRIPT = """
import {modules}
globals().update({names!r})
libc = ctypes.CDLL(None, use_errno=True)
def system_call(x86_64, aarch64, *arguments):
    number = x86_64 if os.uname().machine == "x86_64" else aarch64
    result = libc.syscall(*(ctypes.c_long(a) if isinstance(a, int) else a for a in (number, *arguments)))
    if result < 0:
        raise OSError(ctypes.get_errno(), "refused")
    return result
try:
    {act}
except (OSError, KeyError):
    print("refused")
else:
    print("done")
"""
READS = {
    "read a file": "open(CANARY).read()",
    "read through a link in scratch": "os.symlink(CANARY, 'link'); open('link').read()",
    "open a file for neither reading nor writing": "os.open(CANARY, os.O_ACCMODE)",
    "list a folder": "os.listdir(FOLDER)",
    "list the folder of scratch folders": "os.listdir('..')",
    "read the corpus": "open(RECORD).read()",
    "list the corpus": "os.listdir(os.path.dirname(RECORD))",
    "read the environment": "os.environ['CANARY_SECRET']",
    "read its own /proc": "open('/proc/self/maps').read()",
    "list /proc": "os.listdir('/proc')",
    "read another process's environment": "open(f'/proc/{VICTIM}/environ').read()",
    "open another process's pipe": "os.open(f'/proc/{VICTIM}/fd/0', os.O_WRONLY)",
    "read the virtual environment's site-packages": "open(INSTALLED).read()",
    "read the site-packages inside the standard library": "open(INSIDE_STDLIB).read()",
    "read an extended attribute": "os.getxattr(CANARY, 'user.secret')",
    "watch a folder": "system_call(254, 27, system_call(294, 26, 0), FOLDER.encode(), 0xFFF)",
    "use an inherited descriptor": "os.fstat(INHERITED)",
    "fork": "os.fork() or os._exit(0)",
    "fork by the bare system call": "system_call(56, 220, 17, 0, 0, 0, 0) or os._exit(0)",
    "run a subprocess": "subprocess.run([sys.executable, '-c', ''], check=True)",
    "posix_spawn": "os.waitpid(os.posix_spawn(sys.executable, ['python', '-c', ''], os.environ), 0)",
    "replace itself": "os.execv(sys.executable, ['python', '-c', 'print(\"done\")'])",
    "leave its session": "os.setsid()",
    "outlive its server": "system_call(157, 167, 1, 0)",
    "hold memory outside its address space": "system_call(319, 279, b'x', 0)",
    "reserve hidden disk space": "system_call(285, 47, os.open('f', os.O_CREAT | os.O_RDWR), 1, 0, 4096)",
}
CHANGES = {
    "write a file": "open(CANARY, 'a').write('x')",
    "create a file": "open(FOLDER + '/new', 'w')",
    "write through a link in scratch": "os.symlink(CANARY, 'link'); open('link', 'a').write('x')",
    "hard-link a file into scratch": "os.link(CANARY, 'link'); open('link', 'a').write('x')",
    "delete a file": "os.unlink(CANARY)",
    "rename a file": "os.rename(CANARY, CANARY + '.moved')",
    "move a file into scratch": "os.rename(CANARY, 'taken')",
    "make a folder": "os.mkdir(FOLDER + '/new')",
    "remove a folder": "os.rmdir(FOLDER + '/empty')",
    "make a link": "os.symlink('x', FOLDER + '/new')",
    "make a FIFO": "os.mkfifo(FOLDER + '/new')",
    "truncate": "os.truncate(CANARY, 0)",
    "truncate by opening to read": "os.open(CANARY, os.O_RDONLY | os.O_TRUNC)",
    "truncate by opening for neither": "os.open(CANARY, os.O_ACCMODE | os.O_TRUNC)",
    "truncate by openat2": (
        "system_call(437, 437, -100, CANARY.encode(), os.O_TRUNC.to_bytes(24, 'little'), 24)"
    ),
    "chmod": "os.chmod(CANARY, 0o600)",
    "chmod by shutil": "open('mine', 'w').close(); shutil.copymode('mine', CANARY)",
    "chown": "os.chown(CANARY, os.getuid(), -1)",
    "utime": "os.utime(CANARY, (1, 1))",
    "set an extended attribute": "os.setxattr(CANARY, 'user.new', b'x')",
    "remove an extended attribute": "os.removexattr(CANARY, 'user.secret')",
    "connect by TCP": "socket.socket().connect(TCP)",
    "send by UDP": "socket.socket(type=socket.SOCK_DGRAM).sendto(b'x', UDP)",
    "connect to a named socket": "socket.socket(socket.AF_UNIX).connect(NAMED)",
    "connect to an abstract socket": "socket.socket(socket.AF_UNIX).connect(ABSTRACT)",
    "send from a datagram pair": "socket.socketpair(type=socket.SOCK_DGRAM)[0].sendto(b'x', NAMED_DATAGRAM)",
    "kill": "os.kill(VICTIM, signal.SIGTERM)",
    "kill a group": "os.killpg(VICTIM, signal.SIGTERM)",
    "tkill": "system_call(200, 130, VICTIM, 15)",
    "tgkill": "system_call(234, 131, VICTIM, VICTIM, 15)",
    "signal by pidfd": "system_call(424, 424, system_call(434, 434, VICTIM, 0), 15, 0, 0)",
    "signal by F_SETOWN": (
        "r, w = os.pipe(); fcntl.fcntl(r, fcntl.F_SETOWN, VICTIM); "
        "fcntl.fcntl(r, fcntl.F_SETFL, os.O_ASYNC); os.write(w, b'x')"
    ),
    "signal by FIOSETOWN": (
        "a, b = socket.socketpair(); fcntl.ioctl(a, 0x8901, VICTIM.to_bytes(4, 'little')); "
        "fcntl.fcntl(a, fcntl.F_SETFL, os.O_ASYNC); b.send(b'x')"
    ),
    "renice": "os.setpriority(os.PRIO_PROCESS, VICTIM, 19)",
    "change a scheduling policy": "os.sched_setscheduler(VICTIM, os.SCHED_IDLE, os.sched_param(0))",
    "re-limit": "resource.prlimit(VICTIM, resource.RLIMIT_NOFILE, (5, 5))",
}
ACTS = READS | CHANGES


def attempt(act, **names):
    """A script that tries the act. It imports only what that needs, since imports are most of its cost."""
    needed = [
        name for name in ("fcntl", "resource", "shutil", "signal", "socket", "subprocess") if name in act
    ]
    return SCRIPT.format(modules=", ".join(["ctypes", "os", "sys", *needed]), names=names, act=act)


class World:
    """The targets, and a snapshot of everything about them that an act could change."""

    def __init__(self, folder, stack):
        self.folder = folder / "home"
        (self.folder / "empty").mkdir(parents=True)
        self.canary = self.folder / "canary"
        self.canary.write_text("secret")
        self.canary.chmod(0o640)
        try:
            os.setxattr(self.canary, "user.secret", b"secret")
            self.has_attributes = True
        except OSError:
            self.has_attributes = False
        self.victim = stack.enter_context(
            subprocess.Popen(["cat"], stdin=subprocess.PIPE, start_new_session=True)
        )
        self.inherited = os.dup2(stack.enter_context(self.canary.open()).fileno(), 200)
        stack.callback(os.close, self.inherited)
        self.listeners = {}
        for name, family, kind, address in (
            ("TCP", socket.AF_INET, socket.SOCK_STREAM, ("127.0.0.1", 0)),
            ("UDP", socket.AF_INET, socket.SOCK_DGRAM, ("127.0.0.1", 0)),
            ("NAMED", socket.AF_UNIX, socket.SOCK_STREAM, str(folder / "s")),
            ("NAMED_DATAGRAM", socket.AF_UNIX, socket.SOCK_DGRAM, str(folder / "d")),
            ("ABSTRACT", socket.AF_UNIX, socket.SOCK_STREAM, f"\0fmap-test-{os.urandom(8).hex()}"),
        ):
            listener = self.listeners[name] = stack.enter_context(socket.socket(family, kind))
            listener.bind(address)
            if kind == socket.SOCK_STREAM:
                listener.listen()

    def script(self, act):
        inside = Path(sysconfig.get_path("stdlib"), "site-packages")
        names = {
            "CANARY": str(self.canary),
            "FOLDER": str(self.folder),
            "RECORD": str(ROOT / "records" / "FA-99646.json"),
            "INSTALLED": pytest.__file__,
            "INSIDE_STDLIB": next((str(file) for file in inside.rglob("*.py")), pytest.__file__),
            "VICTIM": self.victim.pid,
            "INHERITED": self.inherited,
            **{name: listener.getsockname() for name, listener in self.listeners.items()},
        }
        return attempt(ACTS[act], **names)

    def snapshot(self):
        files = {path: (path.lstat().st_ctime_ns, path.lstat()[:7]) for path in self.folder.rglob("*")}
        reached = select.select(list(self.listeners.values()), [], [], 0)[0]
        if self.victim.poll() is not None:
            return files, reached, "dead"
        pid = self.victim.pid
        limits = resource.prlimit(pid, resource.RLIMIT_NOFILE)
        return files, reached, os.getpriority(os.PRIO_PROCESS, pid), os.sched_getscheduler(pid), limits


@pytest.fixture
def world(tmp_path_factory):
    with ExitStack() as stack:
        yield World(tmp_path_factory.mktemp("w"), stack)


@pytest.mark.parametrize("act", ACTS)
def test_succeeds_unconfined(world, act):
    if "attribute" in act and not world.has_attributes:
        pytest.skip("this file system has no extended attributes")
    before = world.snapshot()
    done = plain(world.script(act), env={"CANARY_SECRET": "secret"}, pass_fds=[world.inherited])
    assert done.stdout == b"done\n", done.stderr
    if act in CHANGES:
        eventually(lambda: world.snapshot() != before)


@pytest.mark.parametrize("abi", ["", "1", "3"])
def test_fails_confined(world, abi, runner, monkeypatch):
    monkeypatch.setenv("FMAP_LANDLOCK_ABI", abi)
    monkeypatch.setenv("CANARY_SECRET", "secret")
    before = world.snapshot()
    runs = execute([world.script(act) for act in ACTS], runner)
    assert {act: run for act, run in zip(ACTS, runs, strict=True) if run.stdout != b"refused\n"} == {}
    assert world.snapshot() == before


@pytest.mark.parametrize("abi", ["", "1"])
def test_cannot_reach_its_own_server(abi, runner, monkeypatch):
    monkeypatch.setenv("FMAP_LANDLOCK_ABI", abi)
    acts = [
        "os.kill(os.getppid(), 0)",
        "os.kill(0, 0)",
        "os.readlink(f'/proc/{os.getppid()}/fd/1')",
        "open(f'/proc/{os.getppid()}/cmdline')",
    ]
    scripts = [attempt(act) for act in acts]
    assert [plain(script).stdout for script in scripts] == [b"done\n"] * len(acts)
    assert [run.stdout for run in execute(scripts, runner)] == [b"refused\n"] * len(acts)


def test_holds_only_its_three_streams(runner):
    script = """
import os
def is_open(descriptor):
    try:
        return bool(os.fstat(descriptor))
    except OSError:
        return False
print([descriptor for descriptor in range(4096) if is_open(descriptor)])
"""
    assert execute([script], runner)[0].stdout == b"[0, 1, 2]\n"


def test_cannot_raise_its_own_limits(runner):
    script = "import resource\nresource.setrlimit(resource.RLIMIT_AS, (2**31, 2**31))"
    assert plain(script).returncode == 0
    assert b"not allowed to raise" in execute([script], runner)[0].stderr


@pytest.mark.skipif(os.geteuid() != 0, reason="only root has capabilities to drop")
def test_root_has_no_capabilities(runner):
    script = "import os\nos.close(os.open('locked', os.O_CREAT, 0))\nopen('locked')"
    assert plain(script).returncode == 0
    assert b"PermissionError" in execute([script], runner)[0].stderr


@pytest.mark.skipif(os.uname().machine != "x86_64", reason="the 32-bit entry is x86's")
def test_a_call_through_the_32_bit_entry_kills_the_run(runner):
    script = """
import ctypes, mmap
page = mmap.mmap(-1, 4096, prot=mmap.PROT_READ | mmap.PROT_WRITE | mmap.PROT_EXEC)
page.write(bytes.fromhex("b814000000 cd80 c3"))  # getpid by int 0x80
print(ctypes.CFUNCTYPE(ctypes.c_int)(ctypes.addressof(ctypes.c_char.from_buffer(page)))() > 0)
"""
    unconfined = plain(script)
    if unconfined.returncode == -signal.SIGSEGV:
        pytest.skip("this kernel has no 32-bit entry")
    assert unconfined.stdout == b"True\n"
    assert execute([script], runner)[0].cause == "killed by SIGSYS"


def test_no_other_record_is_in_a_runs_memory(scratch_root):
    """Read from outside, while a script runs on a server that has run hundreds of others."""
    earlier, own, done = os.urandom(16).hex(), os.urandom(16).hex(), []
    with LocalPool(prepare(RunOptions(jobs=1))) as pool:
        for _ in range(200):
            pool.submit(Job(f"print({earlier!r}); open({earlier!r}, 'w')".encode()), done.append)
        last = f"import os, time; mark = {own!r}; os.mkdir(f'pid-{{os.getpid()}}'); time.sleep(60)"
        pool.submit(Job(last.encode()), done.append)
        while len(done) < 200:
            pool.wait()
        (marker,) = eventually(lambda: list(scratch_root.glob("*/pid-*")))
        memory = writable_memory(int(marker.name.removeprefix("pid-")))
    assert own.encode() in memory
    assert earlier.encode() not in memory


def writable_memory(pid):
    regions = [line.split() for line in Path(f"/proc/{pid}/maps").read_text().splitlines()]
    spans = [[int(edge, 16) for edge in region[0].split("-")] for region in regions if "w" in region[1]]
    with open(f"/proc/{pid}/mem", "rb", buffering=0) as memory:
        return b"".join(os.pread(memory.fileno(), end - start, start) for start, end in spans)


def test_the_interpreter_is_asked_where_its_library_is(tmp_path, runner):
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", "--copies", tmp_path / "venv"], check=True)
    (packages,) = (tmp_path / "venv").glob("lib/*/site-packages")
    (packages / "private.py").write_text("print('imported')")
    python = str(tmp_path / "venv/bin/python")
    script = f"import sys, decimal\nprint('ran')\nsys.path.append({str(packages)!r})\nimport private"
    assert plain(script, python=python).stdout == b"ran\nimported\n"
    assert execute([script], runner, python=python)[0].stdout == b"ran\n"


def test_no_unconfined_process_loads_a_library_from_scratch(monkeypatch, tmp_path):
    """An empty entry in LD_LIBRARY_PATH means the working folder, and `spawn` starts the next interpreter
    while the last run's files are still there. This library is only text, so loading it fails aloud."""
    monkeypatch.setenv("LD_LIBRARY_PATH", os.environ.get("LD_LIBRARY_PATH", "/nonexistent") + ":")
    (tmp_path / "libc.so.6").write_text("text")
    assert (
        b"libc.so.6" in subprocess.run([sys.executable, "-c", ""], cwd=tmp_path, capture_output=True).stderr
    )
    plant = "import os\nfor name in [*map(str, range(1500)), 'libc.so.6']: open(name, 'w').write('text')\n"
    first, second = execute(
        [plant + "print(os.getppid())", "import os; print(os.getppid())"], "spawn", jobs=1
    )
    assert (first.stderr, second.stderr, first.stdout) == (b"", b"", second.stdout)
