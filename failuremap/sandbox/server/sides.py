"""Choosing the class that a server's children run. Each server imports only the code of its own side."""

from __future__ import annotations

from .script import Child


def child_for(side: str) -> type[Child]:
    if side == "inside":
        from .inside import InsideRun

        return InsideRun
    if side == "lab":
        from .lab.run import LabRun

        return LabRun
    if side == "script":
        from .proxy.caller import ScriptSide

        return ScriptSide
    if side == "repair":
        from .proxy.callee import RepairSide

        return RepairSide
    return Child
