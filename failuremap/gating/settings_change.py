"""The settings on both sides of a change: which are in force, and which paths they cover."""

from __future__ import annotations

import os
from collections.abc import Container, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from failuremap.corpus.discovery import has_record_ending, is_hidden
from failuremap.corpus.lookup import DEFAULT_CORPUS
from failuremap.corpus.settings import Settings, committed_settings, working_settings
from failuremap.errors import InputError
from failuremap.gating.changes import Scope, repository_of
from failuremap.gating.revision_rules import loosenings
from failuremap.record.digests import CaseDigest
from failuremap.record.findings import Code, Finding, Severity
from failuremap.record.record import Origin
from failuremap.verifying.consistency import status
from failuremap.verifying.rows import Revision, Row


@dataclass(frozen=True, slots=True)
class SettingsChange:
    """The settings at the `tip` of the base, `before` the change in the merge base, and `after` it.

    `given` are the paths that the user named, if any.
    """

    given: tuple[str, ...]
    tip: Settings = field(default_factory=Settings)
    before: Settings = field(default_factory=Settings)
    after: Settings = field(default_factory=Settings)

    @classmethod
    def since(cls, base: str, given: tuple[str, ...]) -> SettingsChange:
        repository = repository_of(given or [os.curdir])
        if repository.relative(os.curdir) is None:
            return cls(given)
        merge_base, commit = repository.merge_base_and_tip(base)
        tip = committed_settings(repository, commit, base)
        try:
            before = tip if merge_base == commit else committed_settings(repository, merge_base, merge_base)
        except InputError:  # the base has mended them since
            before = tip
        return cls(given, tip, before, working_settings())

    @property
    def in_force(self) -> Settings:
        """The settings at the tip of the base, so that a change cannot loosen its own gate.

        Only `paths` and `retired` take in those of the working tree.
        """
        tip, after = self.tip, self.after
        paths = self.scope.now if tip.paths or self.before.paths or after.paths else ()
        retired = {**after.retired, **tip.retired}
        takes_ours = retired != tip.retired or self.scope.now != self.scope.before
        places = [tip.place, after.place if takes_ours or not tip.place else ""]
        place = " and ".join(filter(None, places)) or self.before.place
        return replace(tip, place=place, paths=paths, retired=retired)

    @property
    def scope(self) -> Scope:
        """A path that the change adds has no earlier side: its records were never judged, however old."""
        if self.given:
            return Scope(self.given, self.given, self.given)
        tip, before, after = map(_corpus, (self.tip, self.before, self.after))
        earlier = tuple(dict.fromkeys((*tip, *before)))
        needed = tuple(path for path in tip if path in after)
        return Scope(earlier, tuple(dict.fromkeys((*earlier, *after))), needed)

    def row(self, removed: Container[str | None], *, usual_repeat: int, strict: bool) -> Row | None:
        """A row with a warning for each way in which the change loosens the settings, if it does."""
        messages = [*self._of_paths(), *loosenings(self.before, self.after, removed, usual_repeat)]
        if not messages:
            return None
        findings = tuple(Finding(Code.LOOSENED, text, severity=Severity.WARNING, line=1) for text in messages)
        origin = Origin(self.after.file or self.before.file)
        row = Row(None, origin, status(findings, strict=strict), CaseDigest.UNCHECKED, findings)
        change = Revision.CHANGED if self.before.file else Revision.NEW
        return replace(row, change=change if self.after.file else Revision.REMOVED)

    def _of_paths(self) -> Iterator[str]:
        before, after = _corpus(self.before), _corpus(self.after)
        for path in _beyond(before, after):
            yield f"paths drops {path} for {' '.join(after)}, so records that are left out will go unjudged"
        for path in _beyond(after, (*before, *self.given)) if self.given else ():
            yield f"paths gains {path}, which this gate did not judge, as it was given {' '.join(self.given)}"


def _corpus(settings: Settings) -> tuple[str, ...]:
    return settings.paths or (DEFAULT_CORPUS,)


def _beyond(paths: Iterable[str], others: Sequence[str]) -> list[str]:
    """Those of the paths that exist, and that reading the `others` would not take in."""
    return [path for path in paths if os.path.lexists(path) and not any(_holds(top, path) for top in others)]


def _holds(top: str, path: str) -> bool:
    would_be_read = os.path.isdir(path) or has_record_ending(path)
    for form in (os.path.abspath, os.path.realpath):
        if (whole := Path(form(path))).is_relative_to(form(top)):
            steps = whole.relative_to(form(top)).parts
            if not steps or (would_be_read and not any(map(is_hidden, steps))):
                return True
    return False
