"""What a mined record says of itself: its id, its prose, its licence and where it came from."""

from __future__ import annotations

import hashlib
import re
from collections.abc import Mapping, Sequence
from typing import Any

from failuremap.capturing.prose import without_trailers
from failuremap.mining.history import Commit, History, Tree

_LICENCE_FILE = re.compile(r"(?i)(?:(?:un)?licen[cs]e|copying|notice)[^/]*|licen[cs]es/[^/]+")
_LONGEST_NOTICE = 100_000
_DECLARED = re.compile(
    r"""(?m)^\s*license(?:_expression)?\s*=\s*(?:\{\s*text\s*=\s*)?["']?(\w[\w .()+-]{1,80})"""
)
# By words that only its text has, with any spacing.
_LICENCES = {
    "Apache-2.0": "Apache License Version 2.0",
    "MIT": "Permission is hereby granted, free of charge",
    "BSD-3-Clause": "may (?:not )?be used to endorse or promote",
    "BSD-2-Clause": "Redistributions in binary form must reproduce",
    "ISC": "Permission to use, copy, modify, and(?:/or)? distribute this software for any",
    "MPL-2.0": "Mozilla Public License,? [Vv]ersion 2.0",
    "Unlicense": "free and unencumbered software released into the public domain",
}


def id_of(commit: Commit) -> str:
    """The same in every clone and every run."""
    return f"FM-{int(hashlib.sha256(commit.oid.encode()).hexdigest(), 16) % (9 * 10**11) + 10**11}"


def licence_of(history: History, tree: Tree) -> dict[str, str]:
    """The name is the one that the project declares, or else that of the texts which are recognised."""
    paths = [
        path for path, blob in tree.items() if _LICENCE_FILE.fullmatch(path) and blob.size < _LONGEST_NOTICE
    ]
    settings = [path for path in ("pyproject.toml", "setup.cfg", "setup.py") if path in tree]
    read = history.contents(
        tree[path].oid for path in (*paths, *settings) if tree[path].size < _LONGEST_NOTICE
    )
    texts = {path: read.get(tree[path].oid, b"").decode(errors="replace") for path in (*paths, *settings)}
    declared = [match[1].strip() for path in settings if (match := _DECLARED.search(texts[path]))]
    recognised = dict.fromkeys(filter(None, (_recognised(texts[path]) for path in paths)))
    notice = "\n\n".join(texts[path] if len(paths) == 1 else f"{path}:\n\n{texts[path]}" for path in paths)
    is_exact = (
        declared and re.fullmatch(r"\S+(?: (?:OR|AND|WITH) \S+)*", declared[0]) and declared[0] != "BSD"
    )
    name = declared[0] if is_exact else " AND ".join(recognised) or next(iter(declared), "NOASSERTION")
    return {"license": name, "license_notice": notice}


def _recognised(text: str) -> str:
    words = " ".join(text.split())
    return next((name for name, pattern in _LICENCES.items() if re.search(pattern, words)), "")


def prose_of(commit: Commit, targets: Sequence[str], module: str, symptom: str) -> dict[str, Any]:
    """The commit's message is here for readers. No prompt shows these fields."""
    message = without_trailers(commit.message)
    subject, _, body = message.partition("\n")
    return {
        "title": f"{targets[0]}: {subject or 'a fix'}",
        "abstract": f"A bug in {module}. {symptom}",
        "category": "Real fixes",
        "family": f"{module}:{targets[0]}",
        "evaluation_group": module,
        "root_cause": body.strip() or subject or f"The cause has not been written down. {symptom}",
        "repair": subject,
        "commit_message": message,
    }


def contract_of(targets: Mapping[str, Sequence[str]], example: str, fault: str) -> str:
    places = "; ".join(f"{', '.join(names)} in {path}" for path, names in targets.items())
    lines = "\n".join(f"    {line}".rstrip() for line in example.split("\n"))
    return (
        f"Mend {places}. The code must do what its docstrings say, keep what it already does rightly, "
        f"and pass this test and others like it:\n\n{lines}\n\nAs the code stands, the test fails: it {fault}"
    )
