"""The writer of each format of the report. Only the one that is asked for is imported."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TextIO

from failuremap.model.report import Environment
from failuremap.model.revision import AllowedRemoval
from failuremap.output.writer import ReportWriter


def writer_for(
    form: str,
    stream: TextIO,
    environment: Environment,
    *,
    verbose: bool,
    allowed: Sequence[AllowedRemoval] = (),
) -> ReportWriter:
    """The writer for any format but `text`, whose writer needs a `Terminal` in place of a stream."""
    if form == "junit":
        from failuremap.output.ci.junit import JUnitWriter

        return JUnitWriter(stream, environment)
    if form == "sarif":
        from failuremap.output.ci.sarif import SarifWriter

        return SarifWriter(stream, environment)
    if form == "github":
        from failuremap.output.ci.github import GitHubWriter

        return GitHubWriter(stream, environment, verbose=verbose, allowed=allowed)
    from failuremap.output.json_formats import JsonLinesWriter, JsonWriter

    return JsonWriter(stream, environment) if form == "json" else JsonLinesWriter(stream)
