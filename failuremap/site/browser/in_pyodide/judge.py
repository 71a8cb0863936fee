"""What the page asks for, as steps. The page is only the pool: it runs each job, and brings its execution."""

from __future__ import annotations

import base64
import gzip
import json
from collections.abc import Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any

from failuremap.pools.steps import Steps
from failuremap.record.json_values import allow_long_integers
from failuremap.record.record import Origin, Record, record_of
from failuremap.sandbox.jobs import Ending, Execution, Job, Work
from failuremap.sandbox.options import MAX_STREAM_BYTES
from failuremap.site.browser.in_pyodide.browser_verdict import verified
from failuremap.site.browser.in_pyodide.elements import Answer, tag
from failuremap.site.browser.in_pyodide.run_notes import SCRATCH
from failuremap.sizes import size_text

if TYPE_CHECKING:
    from failuremap.site.browser.in_pyodide.practice import Practice


class Judge:
    """Each method gives JSON: either the `jobs` to run next, or the answer."""

    def __init__(self, settings: str) -> None:
        allow_long_integers()
        self._settings = json.loads(settings)
        self._record = _record_in(gzip.decompress(base64.b64decode(self._settings["record"])))
        self._seconds: float = self._settings["seconds"]

    def verify(self, _: str) -> str:
        is_whole, verdict = self._settings["isWhole"], self._settings["verdict"]
        self._steps: Steps[Answer] = verified(self._record, is_whole=is_whole, sites_verdict=verdict)
        return self._advanced(None)

    def practise(self, code: str) -> str:
        self._steps = self._practice.tried(code)
        return self._advanced(None)

    def prepare(self, broken: str) -> str:
        self._steps = self._practice.prepared(broken)
        return self._advanced(None)

    def resume(self, executions: str) -> str:
        return self._advanced(list(map(self._execution, json.loads(executions))))

    @cached_property
    def _practice(self) -> Practice:
        # Compiling these modules takes a while, and verifying needs none of them.
        from failuremap.site.browser.in_pyodide.practice import Practice

        return Practice(self._record, self._seconds, self._settings["width"])

    def _advanced(self, executions: Any) -> str:
        try:
            works: Sequence[Work] = self._steps.send(executions)
        except StopIteration as end:
            result, headline, details = end.value
            return json.dumps(
                {"result": result, "headline": tag("span", *headline), "details": tag("div", *details)}
            )
        return json.dumps({"jobs": [self._text_of(work) for work in works if isinstance(work, Job)]})

    def _text_of(self, job: Job) -> str:
        source, repair = (text.decode("utf-8", "surrogatepass") for text in (job.source, job.companion))
        watched = self._practice.watched if job.guest else None
        fields = {"source": source, "repair": repair, "inside": job.payload, "watched": watched}
        return json.dumps(fields | {"seconds": self._seconds})

    def _execution(self, run: dict[str, Any]) -> Execution:
        """A script can forge all of this, but only to say what it could have printed anyway."""
        stdout, stderr, notes = (text.encode("latin-1", "replace") for text in run["streams"])
        causes = {
            Ending.EXITED: "",
            Ending.TIMEOUT: f"did not finish within {self._seconds:g} s",
            Ending.OUTPUT_LIMIT: f"printed more than {size_text(MAX_STREAM_BYTES)}",
            Ending.SIGNALLED: f"crashed this Python ({run['cause']})",
        }
        ending = Ending(run["ending"]) if run["ending"] in causes else Ending.SIGNALLED
        return Execution(
            ending,
            run["exitCode"] if ending is Ending.EXITED else None,
            stdout,
            stderr.replace(f"{SCRATCH}/".encode(), b""),
            causes[ending],
            partner=Execution(Ending.EXITED, 0, notes),
        )


def _record_in(content: bytes) -> Record:
    """The site has held it to the schema already, with libraries that the browser lacks."""
    text = content.decode("utf-8", "surrogatepass").removeprefix("\ufeff")
    return record_of(json.loads(text), Origin(""), text)
