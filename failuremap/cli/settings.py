"""Letting a corpus's settings stand in for the options that the user left out."""

from __future__ import annotations

import os
from collections.abc import Callable, Mapping
from functools import wraps
from typing import TYPE_CHECKING, Any

import click
from click.core import ParameterSource

from failuremap.cli.errors import warn

if TYPE_CHECKING:
    from failuremap.model.settings import Settings

Command = Callable[..., Any]
RUNNING = ("paths", "records", "timeout", "memory")
JUDGING = (*RUNNING, "repeat", "strict")
_TABLES = ("known_failures", "retired")


def _found(given: Mapping[str, Any]) -> Settings:
    if given.get("base") is not None:
        from failuremap.workflows.changes import settings_for_a_change

        return settings_for_a_change(given["base"], given["paths"])
    from failuremap.corpus.settings.files import working_settings

    return working_settings()


def with_settings(*names: str, when: str | None = None) -> Callable[[Command], Command]:
    """Decorate a command so that the settings fill in those parameters in `names` that the user left out.

    The tables (`known_failures`, `retired`) have no option, so they are always passed, even if empty. If
    `when` names an option, the settings are read only when that option is given.
    """

    def decorate(command: Command) -> Command:
        @wraps(command)
        def settled(no_settings: bool, **given: Any) -> Any:
            from failuremap.model.settings import Settings

            is_ignored = no_settings or (when and given[when] is None)
            settings = Settings() if is_ignored else _found(given)
            used = _used(settings, names, given)
            if used:
                warn(f"settings from {settings.place}: {', '.join(map(_described, used.items()))}")
            values: dict[str, Any] = {name: {} for name in names if name in _TABLES} | given | used
            context = click.get_current_context()
            for parameter in context.command.params:
                if isinstance(parameter, NeededPaths) and not values["paths"]:
                    raise click.MissingParameter(ctx=context, param=parameter)
            return command(**values)

        return click.option("--no-settings", is_flag=True, help="Ignore fmap.toml and [tool.fmap].")(settled)

    return decorate


class NeededPaths(click.Argument):
    """Paths that either the user or the settings must give."""


def _used(settings: Settings, names: tuple[str, ...], given: Mapping[str, Any]) -> dict[str, Any]:
    used = {}
    value: object
    for name in names:
        if name == "records":
            value = next(filter(os.path.exists, settings.paths), None)
        else:
            value = None if name == "paths" and given.get("examples") else getattr(settings, name)
        source = click.get_current_context().get_parameter_source(name)
        is_left_out = name in _TABLES or (name in given and source is not ParameterSource.COMMANDLINE)
        if is_left_out and value not in (None, (), {}):
            used[name] = value
    return used


def _described(setting: tuple[str, Any]) -> str:
    from failuremap.model.options import size_text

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
