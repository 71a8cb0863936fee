"""Choosing the class that a server's children run. Each server imports only the code of its own side."""

from __future__ import annotations

from .child import Child


def child_for(side: str) -> type[Child]:
    if side == "inside":
        from ...guest.inside import InsideRun

        return InsideRun
    if side == "lab":
        from ...guest.requests import LabRun

        return LabRun
    if side == "script":
        from ...guest.apart.script_side import ScriptSide

        return ScriptSide
    if side == "repair":
        from ...guest.apart.repair_side import RepairSide

        return RepairSide
    return Child
