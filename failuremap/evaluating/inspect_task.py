"""The task `failuremap/repair`. Only Inspect imports this module, through the package's entry point."""

import logging
import os
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial

import click
from inspect_ai import Task, task
from inspect_ai.dataset import MemoryDataset, Sample
from inspect_ai.scorer import accuracy, scorer, stderr

from failuremap.corpus.discovery import bundled
from failuremap.corpus.loader import load
from failuremap.errors import InputError, SandboxError
from failuremap.evaluating.estimates import cluster_of
from failuremap.evaluating.inspect_scorer import Judge
from failuremap.evaluating.inspect_solvers import HOW_TO_USE_TOOLS, with_feedback, with_tools
from failuremap.evaluating.splits import USUAL_SHARES, shares_in
from failuremap.evaluating.tasks import TASK_FORMAT, NoTask, TaskMaker, chat_prompt
from failuremap.grading.grader import Grader
from failuremap.record.record import Record
from failuremap.writing.escaping import inert

OneOrMore = str | os.PathLike[str] | Sequence[str] | None  # Inspect makes a list of `-T name=a,b`
_LOG = logging.getLogger("failuremap")
_MOST_MESSAGES = 50  # with tools; Inspect's --message-limit overrides it
_METRICS = [accuracy(), stderr(cluster="cluster")]


class _ShownInputError(InputError, click.ClickException):
    pass


class _ShownSandboxError(SandboxError, click.ClickException):
    pass


@contextmanager
def _without_a_traceback() -> Iterator[None]:
    """Re-raise our errors as click's, which Inspect's command shows as one line with no traceback."""
    try:
        yield
    except InputError as error:
        raise _ShownInputError(inert(error)) from None
    except SandboxError as error:
        raise _ShownSandboxError(inert(error)) from None


@task
def repair(
    records: OneOrMore = None,
    extra: str | None = None,
    split: OneOrMore = None,
    seed: int = 0,
    attempts: int = 1,
    oracles: str | None = None,
    tests_seed: int = 0,
    tools: bool = False,
) -> Task:
    """Repair the broken function of each failure record.

    Args:
        records: Files and folders of records. The default is the bundled ones.
        extra: A file of extra tests, from `fmap harden`.
        split: `train` or `test`, as `fmap export` draws them; or shares, of which the first is run, as in
            `test=0.1,train=0.9`. The default is the whole corpus.
        seed: Decides which records go to which split, as in `fmap export`.
        attempts: How many replies the model may give. After each that fails, it is given the feedback.
        oracles: A folder of oracles, each named ID.py.
        tests_seed: Decides which hidden tests are made.
        tools: Give the model a tool that runs the recorded checks, and one that submits.
    """
    with _without_a_traceback():
        if type(attempts) is not int or attempts < 1:
            raise InputError(f"attempts must be a whole number from 1, not {attempts!r}")
        if type(seed) is not int:
            raise InputError(f"seed must be a whole number, not {seed!r}")
        if type(tools) is not bool:
            raise InputError(f"tools is true or false, not {tools!r}")
        if tools and attempts > 1:
            raise InputError("attempts cannot go with tools: a second try would tell of the hidden tests")
        samples, left_out = _samples(_corpus(records), ",".join(_listed(split)), seed)
        for sample in samples if tools else ():
            sample.input += f"\n\n{HOW_TO_USE_TOOLS}"
        judge = _found_from_a_log(records, extra, oracles, tests_seed)
        return Task(
            dataset=MemoryDataset(samples, name=", ".join(_listed(records)) or "bundled records"),
            solver=with_tools(judge) if tools else with_feedback(judge, attempts),
            scorer={"graded": judge},
            message_limit=_MOST_MESSAGES if tools else None,
            version=TASK_FORMAT,
            metadata={"left_out": left_out},
        )


def _judge(
    records: OneOrMore = None, extra: str | None = None, oracles: str | None = None, tests_seed: int = 0
) -> Judge:
    """A reply is correct if it is solved."""
    with _without_a_traceback():
        return Judge(Grader(_corpus(records), extra=extra, oracles=oracles and str(oracles), seed=tests_seed))


graded = scorer(_METRICS, name="graded")(_judge)  # for `--scorer failuremap/graded`
# A log names its scorer without the package, and `inspect score` looks up just that name. So the task's own
# scorer must be registered under no package, which Inspect does for a `partial`.
_found_from_a_log = scorer(_METRICS, name="failuremap_graded")(partial(_judge))


def _listed(value: OneOrMore) -> list[str]:
    """An argument as a list of strings. Inspect reads it as YAML, so a folder's name may be a number."""
    return [] if value is None else list(map(str, value if isinstance(value, list | tuple) else [value]))


def _corpus(records: OneOrMore) -> list[str]:
    return _listed(records) or [str(bundled("records"))]


def _samples(corpus: list[str], split: str, seed: int) -> tuple[list[Sample], list[str]]:
    """The samples of the split, and a sentence for each record that is no task."""
    shares = shares_in(split if "=" in split else USUAL_SHARES)
    wanted = next(iter(shares)) if "=" in split else split
    if split and wanted not in shares:
        raise InputError(f"split is train, test, or shares such as test=0.1,train=0.9; not {split!r}")
    samples, left_out = [], []
    with tempfile.TemporaryFile() as scripts:
        maker = TaskMaker(scripts, needs_kin=bool(split))
        for entry in load(*corpus):
            made = maker.add(entry)
            if isinstance(made, NoTask):
                left_out.append(inert(f"{entry.id or 'an entry'} ({entry.origin}): {made.reason}"))
                _LOG.warning("left out %s", left_out[-1])
            elif isinstance(entry, Record):
                metadata = {"category": inert(made.category), "cluster": inert(cluster_of(entry))}
                metadata["how_to_reply"] = made.how_to_reply
                samples.append(Sample(id=made.id, input=chat_prompt(made), metadata=metadata))
        if not samples:
            raise InputError(f"no record in {', '.join(corpus)} can be a task; the first is {left_out[0]}")
        if split:
            splits = maker.splits(shares, seed)
            samples = [sample for sample, name in zip(samples, splits, strict=True) if name == wanted]
    if not samples:
        raise InputError(f"the split {wanted} is empty: whole groups are drawn, so try another seed")
    return samples, left_out
