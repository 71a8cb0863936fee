"""What a repository says of a fix: where it is published, and the message of the commit."""

from __future__ import annotations

import os
import re
from collections.abc import Sequence

from failuremap.corpus.git.repository import Repository

_WITH_A_HOST = re.compile(r"(?P<scheme>\w[\w+]*://)(?:[^/]*@)?(?P<rest>[^/?#][^?#]*).*|[\w.-]+@[\w.-]+:.*")


def public_name(repository: Repository) -> str:
    """The address of `origin`, without any password or token; or else the bare name of the folder."""
    address = os.fsdecode(repository.ask("config", "remote.origin.url").stdout).strip()
    if match := _WITH_A_HOST.fullmatch(address):
        return match["scheme"] + match["rest"] if match["scheme"] else address
    return os.path.basename(repository.root)


def message_of_the_change(repository: Repository, since: str, until: str, paths: Sequence[str]) -> str:
    """The message of the last commit in `since..until` that changed one of the files, or "" if none did."""
    options = ("-1", "--format=%B", "--encoding=UTF-8", "--no-show-signature")
    said = repository.output("--literal-pathspecs", "log", *options, f"{since}..{until}", "--", *paths)
    return said.decode(errors="replace").strip()
