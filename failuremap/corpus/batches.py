"""The replies in one line of the output of a batch at OpenAI or Anthropic."""

from __future__ import annotations

from collections.abc import Mapping
from itertools import groupby
from typing import Any

from failuremap.model.errors import InputError
from failuremap.model.values import brief

Answer = tuple[str | None, dict[str, Any]]  # a reply, and the fields of its sample
_LONGEST_CAUSE = 200


class RequestFailedError(Exception):
    """The provider gave no reply, for the reason given."""


def replies_in(line: Mapping[str, Any]) -> list[Answer]:
    """The replies in one line. Raises `RequestFailedError` if the provider gave none.

    A refusal, or a reply that was cut off, is the model's doing, so it counts as a reply.
    """
    match line:
        case {"result": {"type": "succeeded", "message": {"content": list(blocks)} as message}}:
            return [(_text_of(blocks), _fields(message, message.get("stop_reason")))]
        case {"result": {"type": str(kind)} as result} if kind != "succeeded":
            raise RequestFailedError(_with_its_cause(kind, result))
        case {"error": error} if error:
            raise RequestFailedError(_with_its_cause("it failed", line))
        case {"response": {"status_code": int(status)} as response} if status != 200:
            raise RequestFailedError(_with_its_cause(f"its status is {status}", response.get("body")))
        case {"response": {"body": {"error": error} as body}} if error:
            raise RequestFailedError(_with_its_cause("it failed", body))
        case {"response": None | {"body": {"choices": []}}}:
            raise RequestFailedError("it has no reply")
        case {"response": {"body": {"choices": list(choices)} as body}}:
            return [_of_a_choice(choice, body) for choice in choices]
        case {"response": {"body": {"output": list(items)} as body}}:
            return [("\n".join(map(_text_of_an_item, items)), _fields(body, body.get("status")))]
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


def _with_its_cause(words: str, failure: Any) -> str:
    match failure:
        case {"error": error} if error:
            return _with_its_cause(words, error)
        case {"message": str(cause)} | str(cause):
            return f"{words}: {cause[:_LONGEST_CAUSE]}"
    return words
