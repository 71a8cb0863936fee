"""What a prompt shows of a record that holds a project: only `broken`, and nothing of the fix."""

from __future__ import annotations

from failuremap.record.record import PROJECT_FIELD, Record

LONGEST_PROMPT = 32_000
ROOM_FOR_WORDS = 1_500  # ours, and the fences and paths


def shown_code(record: Record) -> dict[str, str]:
    """By path: the targets, and an outline of what they use."""
    shown = record.get(PROJECT_FIELD, "shown")
    return {path: str(code) for path, code in shown.items()} if isinstance(shown, dict) else {}
