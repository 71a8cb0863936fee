"""`fmap capture` copies this to a folder on PYTHONPATH, and adds a call of `install`.

So every Python that the command starts runs it, the workers and subprocesses of the tests too.
"""

from __future__ import annotations

import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from types import FrameType
    from typing import Any

_PACKAGE = "_fmap"  # a name that none of the user's modules has
_PYTESTS_PLUGIN = os.path.join("_pytest", "skipping.py")


def install(home: str, module: str, function: str) -> None:
    """The audit event is raised whichever loader runs a module, pytest's own among them."""
    last = module.rpartition(".")[2]
    endings = tuple(os.sep + name for name in (f"{last}.py", os.path.join(last, "__init__.py")))
    folder, environment = os.path.dirname(__file__), dict(os.environ)

    def on_event(event: str, arguments: tuple[Any, ...]) -> None:
        if event != "exec" or getattr(code := arguments[0], "co_name", "") != "<module>":
            return
        earlier = sys.getprofile()

        def on_return(frame: FrameType, kind: str, _: object) -> None:
            if kind == "return" and frame.f_code is code:
                sys.setprofile(earlier)
                _loaded(home, "call_wrapper").watch(frame.f_globals, module, function, folder, environment)

        if (os.sep + code.co_filename).endswith(endings):
            sys.setprofile(on_return)
        elif code.co_filename.endswith(_PYTESTS_PLUGIN) and (plugin := sys.modules.get("_pytest.skipping")):
            _loaded(home, "journal").follow_pytest(vars(plugin), folder)

    if sys.hexversion >= 0x03090000:
        sys.addaudithook(on_event)
    _run_the_one_that_this_hides()


def _loaded(home: str, name: str) -> Any:
    if _PACKAGE not in sys.modules:
        package = sys.modules[_PACKAGE] = type(sys)(_PACKAGE)
        package.__path__ = [home]
    return __import__(f"{_PACKAGE}.capturing.recorder.{name}", fromlist=["*"])


def _run_the_one_that_this_hides() -> None:
    sys.path[:] = [entry for entry in sys.path if entry != os.path.dirname(__file__)]
    own = sys.modules.pop(__name__)
    try:
        __import__(__name__)
    except ModuleNotFoundError as error:
        if error.name != __name__:
            raise
    finally:
        sys.modules.setdefault(__name__, own)
