"""A model's replies, in human-eval's JSON Lines."""

from __future__ import annotations

import os

from failuremap.corpus.discovery import find_files
from failuremap.corpus.parsing import Document, parse
from failuremap.corpus.streams.reading import read_pieces
from failuremap.model.errors import InputError
from failuremap.model.grade import Sample
from failuremap.model.values import brief

_REPLY_FIELDS = ("solution", "completion")


def read_samples(path: str) -> list[Sample]:
    """One bad line refuses them all: a figure from the rest would pass for the model's."""
    if os.path.isdir(path):
        raise InputError(f"{path} is a folder; name a file of samples")
    samples = []
    for document in map(parse, read_pieces(find_files([path]))):
        if not isinstance(document, Document):
            finding = document.findings[0]
            raise InputError(f"{path}:{finding.line}: {finding.message}")
        samples.append(_sample(document, f"{path}:{document.origin.line}"))
    if not samples:
        raise InputError(f"no samples in {path}")
    return samples


def _sample(document: Document, place: str) -> Sample:
    data = document.data
    if not isinstance(data, dict) or not isinstance(data.get("task_id"), str):
        raise InputError(f"{place}: expected an object whose task_id is a record's id, found {brief(data)}")
    replies = [data[name] for name in _REPLY_FIELDS if name in data]
    if not replies or not all(isinstance(reply, str | None) for reply in replies):
        raise InputError(f"{place}: a sample needs a solution or a completion, as text or null")
    return Sample(document.origin.line, data["task_id"], next(filter(None, replies), None))
