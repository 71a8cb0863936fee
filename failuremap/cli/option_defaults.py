"""Letting a corpus's settings stand in for the options that the user left out."""

from __future__ import annotations

import os
from collections.abc import Callable, Mapping
from functools import wraps
from typing import TYPE_CHECKING, Any

import click
from click.core import ParameterSource

from failuremap.sizes import size_text
from failuremap.writing.notices import warn

if TYPE_CHECKING:
    from failuremap.corpus.settings import Settings


Command = Callable[..., Any]
RUNNING = ("paths", "records", "timeout", "memory")
JUDGING = (*RUNNING, "repeat", "strict")
_TABLES = ("known_failures", "retired")
_NEEDING_NO_OPTION = (*_TABLES, "repeat", "strict")


def with_settings(*names: str, when: str | None = None) -> Callable[[Command], Command]:
    """Decorate a command so that the settings fill in those parameters in `names` that the user left out.

    The tables (`known_failures`, `retired`) have no option, so they are always passed, even if empty.
    `repeat` and `strict` need no option either, but are passed only if they are set. If `when` names an
    option, the settings are read only when that option is given. A command that is given `--base` also gets
    `settings`, the `SettingsChange` since that base.
    """

    def decorate(command: Command) -> Command:
        @wraps(command)
        def settled(no_settings: bool, **given: Any) -> Any:
            settings, further = _found(given, is_ignored=no_settings or bool(when and given[when] is None))
            used = _used(settings, names, given)
            if used:
                warn(f"settings from {settings.place}: {', '.join(map(_described, used.items()))}")
            values: dict[str, Any] = {name: {} for name in names if name in _TABLES} | given | used
            context = click.get_current_context()
            for parameter in context.command.params:
                if isinstance(parameter, NeededPaths) and not values["paths"]:
                    raise click.MissingParameter(ctx=context, param=parameter)
            return command(**values, **further)

        return click.option("--no-settings", is_flag=True, help="Ignore fmap.toml and [tool.fmap].")(settled)

    return decorate


class NeededPaths(click.Argument):
    """Paths that either the user or the settings must give."""


def _found(given: Mapping[str, Any], *, is_ignored: bool) -> tuple[Settings, dict[str, Any]]:
    """The settings in force, and any further parameter for the command."""
    if (base := given.get("base")) is not None:
        from failuremap.gating.settings_change import SettingsChange

        change = SettingsChange(given["paths"]) if is_ignored else SettingsChange.since(base, given["paths"])
        return change.in_force, {"settings": change}
    from failuremap.corpus.settings import Settings, working_settings

    return Settings() if is_ignored else working_settings(), {}


def _used(settings: Settings, names: tuple[str, ...], given: Mapping[str, Any]) -> dict[str, Any]:
    used = {}
    value: object
    for name in names:
        if name == "records":
            value = next(filter(os.path.exists, settings.paths), None)
        else:
            value = None if name == "paths" and given.get("examples") else getattr(settings, name)
        source = click.get_current_context().get_parameter_source(name)
        is_left_out = (
            source is not ParameterSource.COMMANDLINE if name in given else name in _NEEDING_NO_OPTION
        )
        if is_left_out and value not in (None, (), {}):
            used[name] = value
    return used


def _described(setting: tuple[str, Any]) -> str:
    match setting:
        case "paths", paths:
            return f"paths = {' '.join(paths)}"
        case "records", path:
            return f"paths = {path}"
        case "memory", size:
            return f"memory = {size_text(size)}"
        case name, dict(table):
            return f"{name} ({len(table):,})"
    return "{} = {}".format(*setting).lower()
