"""A fresh interpreter for each script: `bare`, or inside `bubblewrap`."""

import os
import subprocess
import sys
import time

mode, *paths = sys.argv[1:]
command = [os.path.realpath(sys.executable), "-I", "-S"]
if mode == "bubblewrap":
    folders = ("/usr", "/lib", "/lib64", sys.base_prefix, os.path.dirname(paths[0]))
    binds = [word for folder in folders for word in ("--ro-bind-try", folder, folder)]
    command = ["bwrap", "--unshare-all", "--die-with-parent", "--tmpfs", "/tmp", *binds, *command]

start = time.perf_counter()
count = sum(
    b'"observations"' in subprocess.run([*command, path], capture_output=True).stdout for path in paths
)
print(time.perf_counter() - start, count)
