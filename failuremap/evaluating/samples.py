"""Reading a model's replies, from human-eval's JSON Lines or the output of a batch at OpenAI or Anthropic."""

from __future__ import annotations

import json
import os
import pickle
import re
import tempfile
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from itertools import groupby
from typing import Any

from failuremap.corpus.discovery import find_files
from failuremap.corpus.file_reading import read_pieces
from failuremap.corpus.json_cursor import Cursor, in_chunks
from failuremap.corpus.json_parsing import Document, parse
from failuremap.corpus.pieces import Gap, Piece
from failuremap.errors import InputError
from failuremap.record.findings import Code
from failuremap.record.json_values import brief
from failuremap.record.record import Origin, Rejected
from failuremap.sizes import MIB, size_text
from failuremap.writing.notices import warn

Answer = tuple[str | None, dict[str, Any]]  # a reply, and the fields of its sample
_LONGEST_CAUSE = 200
MAX_THINNED_BYTES = 256 * MIB
MAX_STRINGS = 300_000
_KEPT_CHARACTERS = MIB + 1  # so that a reply which is cut is still too large to grade
_LONGEST_CHARACTER = len(r"\ud83d\ude00")
# The odds of each token, and the arguments of a tool call, which a model may nest as it likes.
_UNREAD_KEY = re.compile(rb'"(?:\w*logprobs|input)"')
_QUOTE = re.compile(rb'"')
_START_OF_VALUE = re.compile(rb"[^:\s]")
_REPLY_FIELDS = ("solution", "completion")


@dataclass(frozen=True, slots=True)
class Sample:
    path: str
    line: int
    task_id: str
    reply: str | None
    fields: Mapping[str, Any]


@dataclass(frozen=True, slots=True)
class FailedRequest:
    """A line of a batch's output that holds no reply, through no fault of the model's."""

    path: str
    line: int
    custom_id: str
    reason: str


class Samples:
    """The samples of some files. They are kept in a temporary file, so memory does not grow with them.

    One bad line refuses them all, since a score from the other lines would misrepresent the model.
    """

    def __init__(self, *paths: str) -> None:
        for path in filter(os.path.isdir, paths):
            raise InputError(f"{path} is a folder; name a file of samples")
        self.offsets: dict[str, list[int]] = {}  # of each task's samples, in order
        self.failed_requests: list[FailedRequest] = []
        self._spool = tempfile.TemporaryFile()  # noqa: SIM115
        for path in find_files(paths):
            # The error file of a batch may be empty.
            if len(paths) == 1 or not os.path.isfile(path) or os.path.getsize(path):
                self._read(path)
        if not self.offsets:
            cause = ": every request failed" if self.failed_requests else ""
            raise InputError(f"no samples in {', '.join(paths)}{cause}")

    def _read(self, path: str) -> None:
        for document in map(_parsed, read_pieces([path], _thinned_piece)):
            if not isinstance(document, Document):
                finding = document.findings[0]
                raise InputError(f"{path}:{finding.line}: {finding.message}")
            data, line = document.data, document.origin.line
            try:
                for sample in _samples(data, path, line):
                    self.offsets.setdefault(sample.task_id, []).append(self._spool.tell())
                    pickle.dump(sample, self._spool)
            except _RequestFailedError as error:
                self.failed_requests.append(FailedRequest(path, line, data["custom_id"], str(error)))
                warn(f"{path}:{line}: the request {data['custom_id']} is no sample: {error}")
            except InputError as error:
                raise InputError(f"{path}:{line}: {error}") from None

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
    thin = parse(_thinned_piece(in_chunks(piece.raw), piece.origin), is_a_sample=True)
    is_damaged = isinstance(thin, Rejected) and whole.findings[0].code is Code.UNREADABLE
    return whole if is_damaged else thin  # only the whole line has the true column


def _thinned_piece(chunks: Iterable[bytes], origin: Origin) -> Piece:
    if (raw := _thinned(chunks)) is None:
        raise InputError(
            f"{origin.path}:{origin.line}: a line of samples may hold at most {MAX_STRINGS:,} strings and "
            f"{size_text(MAX_THINNED_BYTES)}, besides its logprobs"
        )
    return Piece(origin, raw)


def _samples(data: Any, path: str, line: int) -> list[Sample]:
    match data:
        case {"task_id": str(task_id)} if "custom_id" not in data or data.keys() & _REPLY_FIELDS:
            replies = [data[name] for name in _REPLY_FIELDS if name in data]
            if not replies or not all(isinstance(reply, str | None) for reply in replies):
                raise InputError("a sample needs a solution or a completion, as text or null")
            fields = {name: value for name, value in data.items() if name not in ("task_id", *_REPLY_FIELDS)}
            return [Sample(path, line, task_id, next(filter(None, replies), None), _without_nan(fields))]
        case {"custom_id": str(custom_id)}:
            task_id = custom_id.partition("_")[0]  # no id has an underscore
            return [
                Sample(path, line, task_id, reply, _without_nan({"custom_id": custom_id, **fields}))
                for reply, fields in _replies_in(data)
            ]
    raise InputError(f"expected an object whose task_id or custom_id is a record's id, found {brief(data)}")


def _without_nan(fields: dict[str, Any]) -> Any:
    """Replace NaN and infinities with None, since a report is strict JSON."""
    return json.loads(json.dumps(fields), parse_constant=lambda _: None)


class _RequestFailedError(Exception):
    """The provider gave no reply, for the reason given."""


def _replies_in(line: Mapping[str, Any]) -> list[Answer]:
    """The replies in one line. Raises `_RequestFailedError` if the provider gave none.

    A refusal, or a reply that was cut off, is the model's doing, so it counts as a reply.
    """
    match line:
        case {"result": {"type": "succeeded", "message": {"content": list(blocks)} as message}}:
            return [(_text_of(blocks), _fields(message, message.get("stop_reason")))]
        case {"result": {"type": str(kind)} as result} if kind != "succeeded":
            raise _RequestFailedError(_with_its_cause(kind, result))
        case {"error": error} if error:
            raise _RequestFailedError(_with_its_cause("it failed", line))
        case {"response": {"status_code": int(status)} as response} if status != 200:
            raise _RequestFailedError(_with_its_cause(f"its status is {status}", response.get("body")))
        case {"response": {"body": {"error": error} as body}} if error:
            raise _RequestFailedError(_with_its_cause("it failed", body))
        case {"response": {"body": {"status": "cancelled" | "failed" | "in_progress" | "queued" as state}}}:
            raise _RequestFailedError(f"its status is {state}")
        case {"response": {"body": {"incomplete_details": {"reason": "steered"}}}}:
            raise _RequestFailedError("its caller stopped it, to steer it")
        case {"response": None | {"body": {"choices": []}}}:
            raise _RequestFailedError("it has no reply")
        case {"response": {"body": {"choices": list(choices)} as body}}:
            return [_of_a_choice(choice, body) for choice in choices]
        case {"response": {"body": {"output": list(items)} as body}}:
            return [("\n".join(map(_text_of_an_item, items)), _fields_of_a_response(body))]
        case {"body": _} | {"params": _}:
            raise InputError("this is a request of a batch; name the file of the batch's output")
    raise InputError(f"expected the output of a batch at OpenAI or Anthropic, found {brief(line)}")


def _of_a_choice(choice: Any, body: Mapping[str, Any]) -> Answer:
    match choice:
        case {"message": {"content": list(blocks)}}:
            return _text_of(blocks), _fields(body, choice.get("finish_reason"))
        case {"message": dict(message)} if isinstance(message.get("content"), str | None):
            return message.get("content"), _fields(body, choice.get("finish_reason"))
        case {"text": str(text)}:
            return text, _fields(body, choice.get("finish_reason"))
    raise InputError(f"expected a choice with a message or a text, found {brief(choice)}")


def _text_of_an_item(item: Any) -> str:
    match item:
        case {"type": "message", "content": list(blocks)}:
            return _text_of(blocks)
    return ""


def _text_of(blocks: list[Any]) -> str:
    """A message's text, with adjacent text blocks joined. Thinking and tool calls are left out."""
    runs = groupby(map(_text_of_a_block, blocks), key=bool)
    return "\n".join("".join(texts) for has_text, texts in runs if has_text)


def _text_of_a_block(block: Any) -> str:
    match block:
        case {"type": "text" | "output_text", "text": str(text)}:
            return text
        case {"type": str(kind)} if kind not in ("text", "output_text"):
            return ""
    raise InputError(f"expected a block of a message, found {brief(block)}")


def _fields(response: Mapping[str, Any], finish_reason: object) -> dict[str, Any]:
    return {"model": response.get("model"), "finish_reason": finish_reason}


def _fields_of_a_response(body: Mapping[str, Any]) -> dict[str, Any]:
    fields = _fields(body, body.get("status"))
    match body:
        case {"incomplete_details": {"reason": str(reason)}}:
            fields["incomplete_reason"] = reason
    return fields


def _with_its_cause(words: str, failure: Any) -> str:
    match failure:
        case {"error": error} if error:
            return _with_its_cause(words, error)
        case {"message": str(cause)} | str(cause):
            return f"{words}: {cause[:_LONGEST_CAUSE]}"
    return words


def _thinned(chunks: Iterable[bytes]) -> bytes | None:
    """The JSON with its long strings cut, and null for each member that is never read.

    It is None if that is still too large. What is left out takes no memory.
    """
    held = bytearray()
    for part in _kept(Cursor(iter(chunks))):
        if part is None or len(held) + len(part) > MAX_THINNED_BYTES:
            return None
        held += part
    return bytes(held)


def _kept(cursor: Cursor) -> Iterator[bytes | None]:
    for _ in range(MAX_STRINGS + 1):
        yield from cursor.until(_QUOTE)
        if not cursor.peek():
            return
        yield (string := _cut(cursor.value()))
        if _UNREAD_KEY.fullmatch(string):
            yield from cursor.until(_START_OF_VALUE)
            if cursor.peek() in (b"{", b"["):
                line_feeds = sum(part.count(b"\n") for part in cursor.value())
                yield b"null" + b"\n" * min(line_feeds, MAX_THINNED_BYTES)
    yield None


def _cut(string: Iterable[bytes]) -> bytes:
    head = bytearray()
    for part in string:
        if len(head) <= _LONGEST_CHARACTER * (_KEPT_CHARACTERS + 1):
            head += part
    if len(head) > _KEPT_CHARACTERS:
        for _ in range(_LONGEST_CHARACTER):  # it may end within a character
            with suppress(ValueError):
                return json.dumps(json.loads(head + b'"')[:_KEPT_CHARACTERS]).encode()
            head.pop()
    return bytes(head)
