"""A reply that is merged into the broken code: for a project, or for targets other than one function."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Iterable, Mapping, Sequence

from failuremap.grading.repair_spec import RepairSpec
from failuremap.grading.replies.chunks import MOST_TOKENS, tokens_in
from failuremap.grading.replies.file_edits import Edit, edited
from failuremap.grading.replies.merging import merged, pieces_in
from failuremap.grading.replies.offered_code import offer_in
from failuremap.grading.replies.placing import Placing
from failuremap.projects.mends import mended
from failuremap.projects.project_script import mends_in
from failuremap.syntax.parsing import SOURCE_ERRORS
from failuremap.syntax.statement_splitting import line_span
from failuremap.syntax.statements import is_a_future

Texts = dict[str, str]  # by path
_FAULTY = "\0"  # in the place of a path, for code that does not parse


def merged_code_in(replies: Sequence[str], spec: RepairSpec) -> str | None:
    """A whole repair, from the last reply that holds an answer; or None if none does."""
    code = _BrokenCode(spec)
    answer: Texts | None = None
    for reply in replies:
        try:
            found = code.with_the_reply(re.sub(r"\r\n?", "\n", reply.removeprefix("\ufeff")), answer or {})
        except SOURCE_ERRORS:  # it is nested too deeply to be written again
            found = None
        answer = answer if found is None else found
    return None if answer is None else code.as_a_repair(answer)


class _BrokenCode:
    """The files that a reply may change. The first `homes` hold the targets. A script is one file."""

    def __init__(self, spec: RepairSpec) -> None:
        self._spec, self._project = spec, spec.project and spec.project.script
        self._targets = spec.project.targets if spec.project else spec.taken
        self._files = self._project.sources if self._project else {"": f"{spec.helpers}\n\n{spec.broken}"}
        mends = self._project.mends if self._project else ()
        self._homes = [*dict.fromkeys(mend.path for mend in mends if mend.path in self._files)] or [
            *self._files
        ][:1]

    def with_the_reply(self, reply: str, earlier: Texts) -> Texts | None:
        """The files that the reply changes, or None if it holds no answer."""
        if not self._homes:
            return None
        if self._project and (mends := mends_in(reply)) is not None:  # a stage's script, or a grade's code
            return mended(self._files, [mend for mend in mends if mend.path in self._files])
        room = MOST_TOKENS + 2 * sum(tokens_in(self._files[path], 10 * MOST_TOKENS) for path in self._homes)
        offer = offer_in(reply, self._targets[0], room)
        texts, unmatched = self._edited(offer.edits, earlier)
        if (unmatched or not offer.edits) and earlier:
            texts, unmatched = self._edited(offer.edits, {})
        has_an_answer = bool(texts)
        if faulty := [text for name, text in offer.faulty.items() if self._is_known(name)]:
            return {_FAULTY: faulty[-1]}
        withheld = () if self._project else self._spec.withheld
        placing = Placing(self._files, self._homes, self._targets, withheld, offer.said)
        for path, pieces in placing.by_file(offer.pieces).items():
            if (old := pieces_in(texts.get(path, self._files[path]))) is not None:
                new = merged(old, pieces, pieces_in(self._files[path]) or [])
                texts[path], has_an_answer = "".join(piece.text for piece in new), True
        texts, unmatched = self._edited(unmatched, texts)  # it may amend the reply's own code
        return texts if has_an_answer and not (unmatched and not offer.pieces) else None

    def as_a_repair(self, texts: Texts) -> str:
        """Code that does not parse is given as it is, for the sandbox's Python to refuse."""
        if _FAULTY in texts:
            return (
                texts[_FAULTY]
                if self._project
                else f"{texts[_FAULTY]}\n{self._spec.broken}\n{texts[_FAULTY]}"
            )
        if faulty := [text for text in texts.values() if pieces_in(text) is None]:
            return faulty[0]
        if self._project:
            return self._project.repair_to(texts)
        new = pieces_in(texts.get("", self._files[""])) or []
        helpers = {piece.dump for piece in pieces_in(self._spec.helpers) or ()}
        if helpers <= {piece.dump for piece in new}:  # they have run already
            new = [piece for piece in new if piece.dump not in helpers or is_a_future(piece.node)]
        return "".join(piece.text for piece in new).lstrip("\n")

    def _is_known(self, name: str) -> bool:
        pattern = re.compile(rf"\b(?:def|class) +{name}\b")
        return name in self._targets or any(pattern.search(self._files[path]) for path in self._homes)

    def _edited(self, edits: Iterable[Edit], texts: Mapping[str, str]) -> tuple[Texts, list[Edit]]:
        """The changed files, and the edits that match none. An edit to a test or a document is ignored."""
        result, unmatched = {path: text for path, text in texts.items() if path != _FAULTY}, []
        for edit in edits:
            paths = self._paths_for(edit)
            tried = ((path, result.get(path, self._files.get(path, ""))) for path in paths)
            results = ((path, edited(text, edit.hunks, self._lines_of_targets(text))) for path, text in tried)
            if found := next(((path, text) for path, text in results if text is not None), None):
                result[found[0]] = found[1]
            elif paths and (not edit.path or edit.path in self._files or not self._project):
                unmatched.append(edit)
        return result, unmatched

    def _paths_for(self, edit: Edit) -> list[str]:
        if not self._project or not edit.path:
            return self._homes
        if edit.path in self._files:
            return [edit.path]
        if not edit.path.endswith(".py") or re.search(r"(?:^|[/_])(?:conf)?test", edit.path):
            return []
        if edit.is_a_new_file:
            return [edit.path] if posixpath.dirname(edit.path) in map(posixpath.dirname, self._files) else []
        return [path for path in self._files if path.endswith(f"/{edit.path}")] or self._homes

    def _lines_of_targets(self, text: str) -> list[range]:
        own = (piece for piece in pieces_in(text) or () if not piece.binds.isdisjoint(self._targets))
        return [range(span.start, span.stop) for span in (line_span(piece.node) for piece in own)]
