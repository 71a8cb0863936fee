"""The one place where an exception becomes a message and an exit status."""

from __future__ import annotations

import _thread
import os
import sys
from typing import TYPE_CHECKING, Any, NoReturn

import click

from failuremap.cli.windows import is_a_closed_pipe
from failuremap.model.errors import InputError, RefusedError, SandboxError

if TYPE_CHECKING:
    from failuremap.model.record import Rejected
    from failuremap.model.report import Environment

FAILED, USAGE, CANNOT_JUDGE, INTERRUPTED, PIPE_CLOSED = 1, 2, 3, 130, 141


class HandlingGroup(click.Group):
    def invoke(self, ctx: click.Context) -> Any:
        sys.unraisablehook = _repeat_lost_interrupt
        try:
            try:
                return super().invoke(ctx)
            finally:
                sys.stdout.flush()
        except (click.ClickException, click.exceptions.Exit):
            raise
        except KeyboardInterrupt:
            _stop(INTERRUPTED, "interrupted")
        except BrokenPipeError:
            _stop(PIPE_CLOSED)
        except RefusedError as error:
            _stop(FAILED, str(error))
        except InputError as error:
            _stop(USAGE, str(error))
        except (SandboxError, OSError) as error:
            if is_a_closed_pipe(error):
                _stop(PIPE_CLOSED)
            _stop(CANNOT_JUDGE, str(error))
        except Exception as error:
            if isinstance(error.__context__, KeyboardInterrupt):  # Ctrl-C broke a library midway
                _stop(INTERRUPTED, "interrupted")
            # Uncaught, this would exit 1, which means that a record failed.
            if os.environ.get("FMAP_DEBUG"):
                sys.excepthook(type(error), error, error.__traceback__)
            _stop(CANNOT_JUDGE, f"internal error: {error!r:.300}; FMAP_DEBUG=1 shows where")


def say(message: str) -> None:
    from failuremap.output.escaping import inert, no_commands

    print(no_commands(inert(message)))


def warn(message: str) -> None:
    from failuremap.output.escaping import inert, no_commands

    print(no_commands(f"fmap: {inert(message)}"), file=sys.stderr)


def warn_if_unconfined(environment: Environment) -> None:
    if not environment.confined:
        warn(f"scripts run UNCONFINED, held only by {' and '.join(environment.isolation)}")


def warn_of(rejected: Rejected) -> None:
    for finding in rejected.findings:
        place = f" at {finding.pointer}" if finding.pointer else ""
        warn(f"{rejected.origin.file}:{finding.line}: {finding.code}{place}: {finding.message}")


def _repeat_lost_interrupt(unraisable: sys.UnraisableHookArgs) -> None:
    """Send a Ctrl-C again if it landed in a finalizer, where Python would print and drop it.

    It is sent from another thread, since an exception raised in this hook would be dropped too.
    """
    if unraisable.exc_type is KeyboardInterrupt:
        _thread.start_new_thread(_thread.interrupt_main, ())
    else:
        sys.__unraisablehook__(unraisable)


def _stop(status: int, message: str = "") -> NoReturn:
    if message:
        warn(message)
    try:
        sys.stdout.flush()
    except OSError:  # Python flushes again as it exits, and would change the status
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    sys.exit(status)
