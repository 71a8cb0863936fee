"""Usage: python -S boot.py MODULE [ARGUMENT...]

Calls `main` in that module of this folder, and then the function that `main` returns. Making the second call
from here keeps the stack under a script short. Any Python can parse this file, so an old one gets a clear
error.
"""

import os
import sys

if __name__ == "__main__":
    if sys.hexversion < 0x03090000:
        sys.exit("scripts need Python 3.9 or later, and this is " + sys.version.split()[0])
    folder = os.path.dirname(os.path.realpath(__file__))
    sys.path[:] = [entry for entry in sys.path if entry != folder]
    # Our package under a private name, and without its `__init__.py`, which is for `fmap`'s own Python.
    package = sys.modules["_fmap"] = type(sys)("_fmap")
    package.__path__ = [os.path.dirname(os.path.dirname(folder))]
    module = __import__("_fmap.sandbox.server." + sys.argv[1], fromlist=["main"])
    module.main(*sys.argv[2:])()
