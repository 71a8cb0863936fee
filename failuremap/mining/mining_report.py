"""What `fmap mine` says: each record as it is written and a table of reasons, or a JSON report."""

from __future__ import annotations

import sys
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import asdict
from typing import TextIO

from failuremap.errors import CANNOT_JUDGE
from failuremap.mining.history import History
from failuremap.mining.miner import Miner, MiningRow, MiningStatus, layout_of
from failuremap.mining.record_fields import id_of
from failuremap.mining.skips import MEANINGS, Reason
from failuremap.record.json_values import counted, shortened
from failuremap.sandbox.options import Environment, RunOptions
from failuremap.verifying.verifier import Verifier
from failuremap.writing.escaping import json_text
from failuremap.writing.notices import progress_through, terminal_on, warn_if_unconfined

MINE_REPORT_VERSION = 1
_NOT_WORTH_A_LINE = (Reason.NO_PARENT, Reason.MERGE, Reason.NO_CODE_CHANGE, Reason.NOTHING_MENDED)
_FEW_COMMITS = 10


def mine_and_report(
    revisions: Sequence[str],
    folder: str,
    sources: Sequence[str],
    tests: Sequence[str],
    options: RunOptions,
    form: str,
) -> int:
    """Returns the exit status. A commit that is skipped is no failure."""
    history = History()
    commits, layout = history.commits(revisions), layout_of(history, sources, tests)
    verifier = Verifier(options, strict=True)
    warn_if_unconfined(verifier.environment)
    rows = []
    with progress_through("Mining", len(commits)) as count:
        for row in Miner(history, layout, folder, verifier).rows(commits):
            rows.append(row)
            count()
    if form == "json":
        _write_json(rows, verifier.environment, sys.stdout)
    else:
        _print_text(rows, folder, sys.stdout)
    return CANNOT_JUDGE if any(row.status is MiningStatus.ERROR for row in rows) else 0


def _write_json(rows: Sequence[MiningRow], environment: Environment, stream: TextIO) -> None:
    statuses = Counter(row.status for row in rows)
    report = {
        "report_version": MINE_REPORT_VERSION,
        "environment": asdict(environment),
        "commits": [
            {
                "commit": row.commit.oid,
                "subject": row.commit.subject,
                "status": row.status,
                "reason": row.reason,
                "detail": row.detail,
                "id": row.record and id_of(row.commit),
                "record": row.record,
            }
            for row in rows
        ],
        "summary": {
            "commits": len(rows),
            **{status.value: statuses[status] for status in MiningStatus},
            "reasons": dict(_reasons(rows)),
        },
    }
    stream.write(json_text(report, indent=2) + "\n")


def _reasons(rows: Iterable[MiningRow]) -> list[tuple[Reason, int]]:
    return Counter(row.reason for row in rows if row.reason).most_common()


def _print_text(rows: Sequence[MiningRow], folder: str, stream: TextIO) -> None:
    terminal = terminal_on(stream)
    for row in rows:
        start = f"{row.status:8} {row.commit.oid[:10]}  "
        if row.status is MiningStatus.WRITTEN:
            terminal.whole((start, "green"), f"{id_of(row.commit)}  {shortened(row.commit.subject, 60)}")
        elif row.reason and (row.reason not in _NOT_WORTH_A_LINE or len(rows) <= _FEW_COMMITS):
            terminal.folded((start, "yellow"), f"{row.reason}: {row.detail or MEANINGS[row.reason]}")
    if reasons := _reasons(rows):
        terminal.whole("")
        terminal.table(
            ["Commits", "Skipped as", "Because"], [(f"{n:,}", why, MEANINGS[why]) for why, n in reasons]
        )
        terminal.whole("")
    statuses = Counter(row.status for row in rows)
    new, old = statuses[MiningStatus.WRITTEN], statuses[MiningStatus.EXISTS]
    already = f", {old:,} there already" if old else ""
    terminal.whole(
        f"{counted(len(rows), 'commit')}: {counted(new, 'record')} written to {folder}{already}, "
        f"{len(rows) - new - old:,} skipped"
    )
