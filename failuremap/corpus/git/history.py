"""What a repository says of a fix: where it is published, and the message of the commit."""

from __future__ import annotations

import os
import re
from collections.abc import Sequence

from failuremap.corpus.git.repository import Repository

# A password may hold any character, so the host is what follows the last `@`.
_WITH_A_SCHEME = re.compile(
    r"(?P<scheme>\w[\w+]*://)(?:(?P<user>.*)@)?"
    r"(?P<place>(?:[\w.-]+|\[[0-9a-fA-F:]+\])(?::[0-9]*)?/[^?#;@\n]*)(?:[?#;][^@]*)?",
    re.DOTALL,
)
# Then that `@` may instead be in the path or the query, and what follows it may be a secret.
_HOLDS_A_HOST_OR_A_QUERY = re.compile(r"(?:^|@)[\w-]+(?:\.[\w-]+)+(?::[0-9]+)?/|[?#;].*=", re.DOTALL)
_AS_FOR_SCP = re.compile(r"[\w.-]+@[\w.-]+:[^?#@\n]*")


def public_name(repository: Repository) -> str:
    """The address of `origin`, without any password or token; or else the bare name of the folder."""
    address = os.fsdecode(repository.ask("config", "remote.origin.url").stdout).strip()
    match = _WITH_A_SCHEME.fullmatch(address)
    if match and not _HOLDS_A_HOST_OR_A_QUERY.search(match["user"] or ""):
        return match["scheme"] + match["place"]
    return address if _AS_FOR_SCP.fullmatch(address) else os.path.basename(repository.root)


def message_of_the_change(repository: Repository, since: str, until: str, paths: Sequence[str]) -> str:
    """The message of the last commit in `since..until` that changed one of the files, or "" if none did."""
    options = ("-1", "--format=%B", "--encoding=UTF-8", "--no-show-signature")
    said = repository.output("--literal-pathspecs", "log", *options, f"{since}..{until}", "--", *paths)
    return said.decode(errors="replace").strip()
