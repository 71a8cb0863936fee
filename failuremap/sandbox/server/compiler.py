"""Compiling scripts ahead of their runs, in a confined process that never runs one.

Compiling costs a freshly forked child three times what it costs here, where the parser's pages are warm.
Scripts often differ in one definition only, so each is compiled in sections, which are kept. Where each
section is a whole module, running them in turn with the same globals does what running the script does.
"""

from __future__ import annotations

import marshal
import os
import re
import warnings
from types import CodeType

from . import wire
from .wire import SCRIPT_NAME

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

_START_OF_A_SECTION = re.compile(rb"^(?:@.*\n)*(?:def|class) |^\w+ = ", re.MULTILINE)
# A script with any of these is compiled whole: they affect other sections, or how lines are counted.
_BINDS_THE_WHOLE = re.compile(rb"__future__|global\b|coding[:=]|\r")
_MOST_KEPT = 2000


def compiled(source: bytes, name: str = SCRIPT_NAME) -> CodeType | None:
    """The compiled source, or None if the run must compile it itself.

    That is so after an error or a warning, which belongs on the run's stderr, and for a constant set.
    """
    try:
        code = compile(source, name, "exec", dont_inherit=True, optimize=0)
        return None if _has_constant_set(code) else code
    except Exception:
        return None


def _has_constant_set(code: CodeType) -> bool:
    """Whether the code has a constant set. Marshal may change a set's order, which a script could see."""
    return any(
        type(constant) is frozenset or (type(constant) is type(code) and _has_constant_set(constant))
        for constant in code.co_consts
    )


class Sections:
    def __init__(self) -> None:
        self._kept: dict[tuple[bytes, int], CodeType | None] = {}
        self._constants: dict[bytes, object] = {}

    def of(self, source: bytes) -> list[CodeType]:
        """The script's compiled sections. Empty if its run must compile it instead."""
        if len(self._kept) > _MOST_KEPT:
            self._kept.clear()
            self._constants.clear()
        if not _BINDS_THE_WHOLE.search(source) and (sections := self._in_sections(source)):
            return sections
        whole = compiled(source)
        return [whole] if whole else []

    def _in_sections(self, source: bytes) -> list[CodeType]:
        starts = [0, *(found.start() for found in _START_OF_A_SECTION.finditer(source, 1))]
        sections, lines_above = [], 0
        for start, end in zip(starts, [*starts[1:], len(source)]):
            code = self._section(source[start:end], lines_above)
            # From Python 3.14, each section's annotations would replace those of the last.
            if code is None or "__annotate__" in code.co_names:
                return []
            sections.append(code)
            lines_above += source.count(b"\n", start, end)
        return sections

    def _section(self, text: bytes, lines_above: int) -> CodeType | None:
        if (text, lines_above) not in self._kept:
            if lines_above and b"class" not in text:  # a class has its line among its constants
                code = self._section(text, 0)
                self._kept[text, lines_above] = code and _moved_down(code, lines_above)
            else:
                code = compiled(b"\n" * lines_above + text)
                self._kept[text, lines_above] = code and self._shared(code)
        return self._kept[text, lines_above]

    def _shared(self, constant: Any) -> Any:
        """Intern the constant. Python makes a script's equal constants one object, and `is` can see that."""
        if type(constant) is CodeType:
            return constant.replace(co_consts=tuple(map(self._shared, constant.co_consts)))
        key = marshal.dumps(constant, 2)  # unlike ==, this tells 1 from 1.0 and 0.0 from -0.0
        if key not in self._constants:
            self._constants[key] = tuple(map(self._shared, constant)) if type(constant) is tuple else constant
        return self._constants[key]


def _moved_down(code: CodeType, lines: int) -> CodeType:
    constants = (_moved_down(item, lines) if type(item) is CodeType else item for item in code.co_consts)
    return code.replace(co_firstlineno=code.co_firstlineno + lines, co_consts=tuple(constants))


class Compiler:
    def __init__(self, steps: list[Callable[[], object]], channel: int, lifeline: int) -> None:
        warnings.simplefilter("error")
        self._sections = Sections()
        self._steps = steps
        self._channel = channel
        self._lifeline = lifeline

    def serve(self) -> None:
        """Answer each frame of sources with a frame for each source."""
        os.close(self._lifeline)
        for step in self._steps:
            step()
        with open(self._channel, "wb") as answers:
            while True:
                sources = marshal.loads(wire.receive(self._channel))
                for source in sources:
                    sections = self._sections.of(source)
                    answers.write(wire.frame(marshal.dumps(sections) if sections else b""))
                answers.flush()
