"""A confined process that compiles sources and never runs one.

Compiling costs a freshly forked child three times what it costs here, where the parser's pages are warm.
"""

from __future__ import annotations

import marshal
import os
import warnings

from . import wire
from .sections import Sections

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable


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
