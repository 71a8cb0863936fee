"""Those of our modules that run in the browser, found by following their imports."""

from __future__ import annotations

import re
from collections.abc import Iterator
from importlib.metadata import distribution
from pathlib import Path

_ROOT = Path(__file__).parents[3]
_ENTRIES = ("job_runner", "judge", "practice")
# Only imports at the top level. Parsing each module would cost every build a third of a second.
_IMPORT = re.compile(r"^from (failuremap|\.+)([\w.]*) import (\([^)]*\)|.*)", re.MULTILINE)


def shipped_python() -> dict[str, str]:
    """The text of each file, by its path. The one library is that with which a case digest is checked."""
    waiting = [Path(__file__).with_name("in_pyodide") / f"{name}.py" for name in _ENTRIES]
    texts: dict[str, str] = {}
    while waiting:
        path = waiting.pop()
        if (name := path.relative_to(_ROOT).as_posix()) not in texts:
            texts[name] = path.read_text("utf-8")
            waiting += _imported_by(path, texts[name])
    for file in distribution("rfc8785").files or ():
        if file.suffix == ".py" or file.name == "LICENSE":
            texts[f"rfc8785/{file.name}"] = file.read_text("utf-8")
    return dict(sorted(texts.items()))


def _imported_by(path: Path, text: str) -> Iterator[Path]:
    yield from (folder / "__init__.py" for folder in path.parents if _ROOT in folder.parents)
    for start, rest, names in _IMPORT.findall(text):
        place = (_ROOT / start if start.isalpha() else path.parents[len(start) - 1]).joinpath(
            *rest.split(".")
        )
        modules = (place, *(place / name for name in re.findall(r"\w+", names)))
        yield from filter(Path.is_file, (module.with_suffix(".py") for module in modules))
