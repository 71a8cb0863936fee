"""A model's replies, in human-eval's JSON Lines."""

from __future__ import annotations

import json
import os
import pickle
import tempfile

from failuremap.corpus.discovery import find_files
from failuremap.corpus.parsing import Document, parse
from failuremap.corpus.streams.reading import read_pieces
from failuremap.model.errors import InputError
from failuremap.model.grade import Sample
from failuremap.model.values import brief

_REPLY_FIELDS = ("solution", "completion")


class Samples:
    """Replies wait in a temporary file, so that memory does not grow with them.

    One bad line refuses them all: a figure from the rest would pass for the model's.
    """

    def __init__(self, path: str) -> None:
        if os.path.isdir(path):
            raise InputError(f"{path} is a folder; name a file of samples")
        self.offsets: dict[str, list[int]] = {}  # of each task's samples, in order
        self._spool = tempfile.TemporaryFile()  # noqa: SIM115
        for document in map(parse, read_pieces(find_files([path]))):
            if not isinstance(document, Document):
                finding = document.findings[0]
                raise InputError(f"{path}:{finding.line}: {finding.message}")
            sample = _sample(document, f"{path}:{document.origin.line}")
            self.offsets.setdefault(sample.task_id, []).append(self._spool.tell())
            pickle.dump(sample, self._spool)
        if not self.offsets:
            raise InputError(f"no samples in {path}")

    def __len__(self) -> int:
        return sum(map(len, self.offsets.values()))

    def at(self, offset: int) -> Sample:
        self._spool.seek(offset)
        sample: Sample = pickle.load(self._spool)
        return sample

    def close(self) -> None:
        self._spool.close()


def _sample(document: Document, place: str) -> Sample:
    data = document.data
    if not isinstance(data, dict) or not isinstance(data.get("task_id"), str):
        raise InputError(f"{place}: expected an object whose task_id is a record's id, found {brief(data)}")
    replies = [data[name] for name in _REPLY_FIELDS if name in data]
    if not replies or not all(isinstance(reply, str | None) for reply in replies):
        raise InputError(f"{place}: a sample needs a solution or a completion, as text or null")
    fields = {name: value for name, value in data.items() if name not in ("task_id", *_REPLY_FIELDS)}
    fields = json.loads(json.dumps(fields), parse_constant=lambda _: None)  # a report holds no NaN
    return Sample(document.origin.line, data["task_id"], next(filter(None, replies), None), fields)
