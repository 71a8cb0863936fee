"""Validating a parsed value against the record schema.

A compiled validator accepts good records at a small part of jsonschema's cost. Whatever it does not accept
goes to jsonschema, which decides and explains.
"""

from __future__ import annotations

import json
from collections.abc import Callable, Iterator
from functools import cache
from itertools import islice
from typing import TYPE_CHECKING, Any

import fastjsonschema

from failuremap.corpus.discovery import schema_text
from failuremap.record.findings import Code, Finding
from failuremap.record.json_values import brief, pointer
from failuremap.record.record import STAGE_SECTIONS

if TYPE_CHECKING:
    from jsonschema import ValidationError
    from jsonschema.protocols import Validator

_MOST_ERRORS = 10


def schema_findings(data: Any) -> list[Finding]:
    return [] if accepts_quickly(data) else explain(data)


def accepts_quickly(data: Any) -> bool:
    try:
        _compiled()(data)
    except fastjsonschema.JsonSchemaValueException:
        return False
    return True


def explain(data: Any) -> list[Finding]:
    errors = islice(_reference().iter_errors(data), _MOST_ERRORS)
    return list(dict.fromkeys(finding for error in errors for finding in _findings(error)))


def stages_are_well_formed(data: Any) -> bool:
    """Whether the scripts and recordings fit the schema, whatever is wrong with the rest."""
    if not (isinstance(data, dict) and all(section in data for section in STAGE_SECTIONS)):
        return False
    paths = (error.absolute_path for error in _reference().iter_errors(data))
    return not any(path and path[0] in STAGE_SECTIONS for path in paths)


@cache
def _compiled() -> Callable[[Any], object]:
    schema = json.loads(schema_text("record"))
    definitions = schema.pop("$defs")

    def inlined(node: Any) -> Any:
        """Replace each `$ref` by its definition. A `$ref` compiles to a call, and calls double the cost."""
        if not isinstance(node, dict):
            return node
        if "$ref" in node:
            return inlined(definitions[node["$ref"].removeprefix("#/$defs/")])
        return {key: inlined(value) for key, value in node.items()}

    validate: Callable[[Any], object] = fastjsonschema.compile(inlined(schema), detailed_exceptions=False)
    return validate


@cache
def _reference() -> Validator:
    from jsonschema import Draft202012Validator

    return Draft202012Validator(json.loads(schema_text("record")))


def _findings(error: ValidationError) -> Iterator[Finding]:
    path = list(error.absolute_path)
    stage = str(path[1]) if path[1:] and path[0] in STAGE_SECTIONS else None
    for message in _messages(error):
        yield Finding(Code.SCHEMA, message, pointer(*path), stage)


def _messages(error: ValidationError) -> list[str]:
    """Short messages for an error. jsonschema's own quote the whole value, which may be the whole record."""
    rule: Any = error.validator_value
    value: Any = error.instance
    schema: Any = error.schema
    match error.validator:
        case "required":
            return [f"the field {name!r} is missing" for name in rule if name not in value]
        case "type":
            return [f"expected {'an' if rule[0] in 'aio' else 'a'} {rule}, found {brief(value)}"]
        case "minimum":
            return [f"expected at least {rule}, found {brief(value)}"]
        case _:
            return [f"expected {schema['title']}, found {brief(value, 80)}"]
