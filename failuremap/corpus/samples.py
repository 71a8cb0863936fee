"""A model's replies, in human-eval's JSON Lines or in the output of a batch API."""

from __future__ import annotations

import json
import os
import pickle
import tempfile
from collections.abc import Callable, Iterable
from typing import Any

from failuremap.corpus.batches import RequestFailedError, replies_in
from failuremap.corpus.discovery import find_files
from failuremap.corpus.parsing import Document, parse
from failuremap.corpus.streams.cursor import in_chunks
from failuremap.corpus.streams.piece import Gap, Piece
from failuremap.corpus.streams.reading import read_pieces
from failuremap.corpus.streams.thinning import MAX_STRINGS, MAX_THINNED_BYTES, thinned
from failuremap.model.errors import InputError
from failuremap.model.finding import Code
from failuremap.model.grade import FailedRequest, Sample
from failuremap.model.options import size_text
from failuremap.model.record import Origin, Rejected
from failuremap.model.values import brief

_REPLY_FIELDS = ("solution", "completion")


class Samples:
    """The samples of one file. They are kept in a temporary file, so memory does not grow with them.

    One bad line refuses the whole file, since a score from the other lines would misrepresent the model.
    """

    def __init__(self, path: str, name_the_failed: Callable[[FailedRequest], None]) -> None:
        if os.path.isdir(path):
            raise InputError(f"{path} is a folder; name a file of samples")
        self.offsets: dict[str, list[int]] = {}  # of each task's samples, in order
        self.failed_requests: list[FailedRequest] = []
        self._spool = tempfile.TemporaryFile()  # noqa: SIM115
        for document in map(_parsed, read_pieces(find_files([path]), _thinned)):
            if not isinstance(document, Document):
                finding = document.findings[0]
                raise InputError(f"{path}:{finding.line}: {finding.message}")
            data, line = document.data, document.origin.line
            try:
                for sample in _samples(data, line):
                    self.offsets.setdefault(sample.task_id, []).append(self._spool.tell())
                    pickle.dump(sample, self._spool)
            except RequestFailedError as error:
                self.failed_requests.append(request := FailedRequest(line, data["custom_id"], str(error)))
                name_the_failed(request)
            except InputError as error:
                raise InputError(f"{path}:{line}: {error}") from None
        if not self.offsets:
            raise InputError(f"no samples in {path}{': every request failed' * bool(self.failed_requests)}")

    def __len__(self) -> int:
        return sum(map(len, self.offsets.values()))

    def at(self, offset: int) -> Sample:
        self._spool.seek(offset)
        sample: Sample = pickle.load(self._spool)
        return sample

    def close(self) -> None:
        self._spool.close()


def _parsed(piece: Piece | Gap) -> Document | Rejected:
    """A line that cannot be parsed whole is thinned, so that nothing a model wrote can spoil the file."""
    whole = parse(piece, is_a_sample=True)
    if isinstance(whole, Document) or isinstance(piece, Gap):
        return whole
    thin = parse(_thinned(in_chunks(piece.raw), piece.origin, piece.column), is_a_sample=True)
    is_damaged = isinstance(thin, Rejected) and whole.findings[0].code is Code.UNREADABLE
    return whole if is_damaged else thin  # only the whole line has the true column


def _thinned(chunks: Iterable[bytes], origin: Origin, column: int) -> Piece:
    if (raw := thinned(chunks)) is None:
        raise InputError(
            f"{origin.path}:{origin.line}: a line of samples may hold at most {MAX_STRINGS:,} strings and "
            f"{size_text(MAX_THINNED_BYTES)}, besides its logprobs"
        )
    return Piece(origin, raw, column)


def _samples(data: Any, line: int) -> list[Sample]:
    match data:
        case {"task_id": str(task_id)} if "custom_id" not in data or data.keys() & _REPLY_FIELDS:
            replies = [data[name] for name in _REPLY_FIELDS if name in data]
            if not replies or not all(isinstance(reply, str | None) for reply in replies):
                raise InputError("a sample needs a solution or a completion, as text or null")
            fields = {name: value for name, value in data.items() if name not in ("task_id", *_REPLY_FIELDS)}
            return [Sample(line, task_id, next(filter(None, replies), None), _without_nan(fields))]
        case {"custom_id": str(custom_id)}:
            task_id = custom_id.partition("_")[0]  # no id has an underscore
            return [
                Sample(line, task_id, reply, _without_nan({"custom_id": custom_id, **fields}))
                for reply, fields in replies_in(data)
            ]
    raise InputError(f"expected an object whose task_id or custom_id is a record's id, found {brief(data)}")


def _without_nan(fields: dict[str, Any]) -> Any:
    """Replace NaN and infinities with None, since a report is strict JSON."""
    return json.loads(json.dumps(fields), parse_constant=lambda _: None)
