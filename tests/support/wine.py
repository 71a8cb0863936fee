"""Windows' CPython in Wine, with the package and its engine, and this machine's git."""

import io
import json
import os
import socketserver
import subprocess
import threading
import zipfile
from contextlib import suppress
from pathlib import Path

from packaging.requirements import Requirement

from tests.support import pythons
from tests.support.git import GIT_ENVIRONMENT
from tests.support.records import ROOT
from tests.support.wasm import EXTRA, pip

# Rust's programs need this function, which Wine 8 lacks. The older one does the same.
_RANDOMNESS = "LIBRARY bcryptprimitives.dll\nEXPORTS\nProcessPrng = advapi32.SystemFunction036\n"
# No git for Windows can be installed here, and Wine cannot give pipes to a program for Linux.
_GIT = """
import _socket, _thread, os, sys
line = _socket.socket()
line.connect(("127.0.0.1", {port}))
line.sendall("\\0".join([os.getcwd(), *sys.argv[1:]]).encode() + b"\\n")
def feed():
    while chunk := os.read(0, 4096):
        line.sendall(chunk)
    line.shutdown(1)
_thread.start_new_thread(feed, ())
while chunk := line.recv(4096):
    output, end, status = chunk.partition(b"\\xff")
    os.write(1, output)
    if end:
        os._exit(status[0])
"""


def windows_path(path):
    return "Z:" + str(path).replace("/", "\\")


class _Git(socketserver.StreamRequestHandler):
    """It runs the real git, and names the top of a repository as git for Windows does."""

    rbufsize = 0

    def handle(self):
        folder, *arguments = self.rfile.readline().decode()[:-1].split("\0")
        folder = folder.removeprefix("Z:").replace("\\", "/")
        options = {
            "cwd": folder,
            "env": os.environ | GIT_ENVIRONMENT,
            "stdout": subprocess.PIPE,
            "bufsize": 0,
        }
        with (
            subprocess.Popen(["git", *arguments], stdin=self.connection, **options) as git,
            suppress(OSError),
        ):
            self.wfile.write(b"Z:" if "--show-toplevel" in arguments else b"")
            while chunk := git.stdout.read(4096):
                self.wfile.write(chunk)
            self.wfile.write(b"\xff%c" % git.wait())


class Wine:
    """FMAP_WINDOWS_PYTHON names the folder of a Python 3.12 for 64-bit Windows."""

    def __init__(self, home):
        self._wine, self._server = pythons.program("wine"), pythons.program("wineserver")
        folder = os.environ.get("FMAP_WINDOWS_PYTHON") or pythons.lacking("FMAP_WINDOWS_PYTHON")
        self.python, self.home, site = Path(folder, "python.exe"), home, home / "site"
        self.programs = home / "programs"
        self.programs.mkdir()
        self._environment = {
            "PATH": os.defpath,
            "LANG": "C.UTF-8",
            "WINEPREFIX": str(home / "wine"),
            "WINEDEBUG": "-all",
            "WINEDLLOVERRIDES": "mscoree,mshtml,winedbg.exe,winemenubuilder.exe=d",
            "WINEPATH": windows_path(self.programs),
            "PYTHONPATH": windows_path(site),
        }
        (home / "wine").mkdir()
        quiet = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.DEVNULL)
        subprocess.run([self._server, "--persistent=60"], env=self._environment, check=True, **quiet)
        with subprocess.Popen([self._wine, "wineboot"], env=self._environment, **quiet):
            # pip reads markers for this machine, so the extra is named without them.
            engine = [f"{item.name}{item.specifier}" for item in map(Requirement, EXTRA)]
            windows = ("--platform", "win_amd64", "--python-version", "3.12", "--only-binary", ":all:")
            pip("install", "--no-compile", "--target", site, *windows, ROOT, *engine)
        (home / "randomness.def").write_text(_RANDOMNESS)
        library = home / "wine/drive_c/windows/system32/bcryptprimitives.dll"
        if not library.exists():
            linker = [pythons.program("ld"), "-mi386pep", "--dll", "--entry=0"]
            subprocess.run([*linker, "-o", library, home / "randomness.def"], check=True)
        self._git = socketserver.ThreadingTCPServer(("127.0.0.1", 0), _Git)
        self._git.daemon_threads = True
        threading.Thread(target=self._git.serve_forever, daemon=True).start()
        self.write_program(self.programs / "git.exe", _GIT.format(port=self._git.server_address[1]))

    def close(self):
        self._git.shutdown()
        self._git.server_close()
        subprocess.run([self._server, "--kill"], env=self._environment)  # the server of this prefix alone

    def write_program(self, path, source):
        """As pip makes a command: a launcher, a line that names the interpreter, and a zip."""
        (launcher,) = self.python.parent.rglob("distlib/t64.exe")
        with zipfile.ZipFile(content := io.BytesIO(), "w") as archive:
            archive.writestr("__main__.py", source)
        line = f'#!"{windows_path(self.python)}" -I -S\r\n'
        path.write_bytes(launcher.read_bytes() + line.encode() + content.getvalue())

    def start(self, *arguments, cwd, **streams):
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE) | streams
        command = [self._wine, self.python, *map(str, arguments)]
        return subprocess.Popen(command, cwd=cwd, env=self._environment, **pipes)

    def fmap(self, *commands, cwd):
        """The status and the output of each. They share one interpreter, since Wine is slow to start one."""
        with self.start(
            "-c", _MANY, json.dumps([list(map(str, words)) for words in commands]), cwd=cwd
        ) as process:
            stdout, stderr = process.communicate()
        assert b"Traceback" not in stderr and b"internal error" not in stderr, stderr
        parts = stdout.split(b"\0")
        assert len(parts) == 2 * len(commands) + 1, stderr
        return [(int(status), output) for output, status in zip(parts[::2], parts[1::2], strict=False)]


_MANY = """
import json, sys
from failuremap.cli.main import main
for sys.argv[1:] in json.loads(sys.argv[1]):
    try:
        main()
    except SystemExit as end:
        print(f"\\0{end.code or 0}\\0", end="")
"""
