"""The user's project, on disk or in a commit: its Python files, address and messages. Nothing is run."""

from __future__ import annotations

import os
import posixpath
import re
from collections.abc import Sequence
from dataclasses import dataclass
from importlib.util import decode_source
from pathlib import Path

from failuremap.capturing.recorder.credentials import Secrets
from failuremap.corpus.file_reading import read_limited
from failuremap.corpus.git import Repository
from failuremap.errors import InputError, RefusedError

# A password may hold any character, so the host is what follows the last `@`.
_WITH_A_SCHEME = re.compile(
    r"(?P<scheme>\w[\w+]*://)(?:(?P<user>.*)@)?"
    r"(?P<place>(?:[\w.-]+|\[[0-9a-fA-F:]+\])(?::[0-9]*)?/[^?#;@\n]*)(?:[?#;][^@]*)?",
    re.DOTALL,
)
# Then that `@` may instead be in the path or the query, and what follows it may be a secret.
_HOLDS_A_HOST_OR_A_QUERY = re.compile(r"(?:^|@)[\w-]+(?:\.[\w-]+)+(?::[0-9]+)?/|[?#;].*=", re.DOTALL)
_AS_FOR_SCP = re.compile(r"[\w.-]+@[\w.-]+:[^?#@\n]*")


class Disk:
    def __init__(self, *roots: str) -> None:
        self.roots = tuple(dict.fromkeys(map(absolute, (*roots, ".", "src"))))
        self._texts: dict[str, str | None] = {}

    def read(self, path: str) -> str | None:
        if path not in self._texts:
            content = self._content(path)
            try:
                self._texts[path] = None if content is None else decode_source(content)
            except (SyntaxError, ValueError, LookupError):
                raise RefusedError(f"{self.name_of(path)}: not UTF-8 text; save it so") from None
        return self._texts[path]

    def is_folder(self, path: str) -> bool:
        """Whether the path is a folder of Python files, and so may be a package with no `__init__.py`."""
        return next(Path(path).glob("*.py"), None) is not None

    def name_of(self, path: str) -> str:
        return path.removeprefix(f"{absolute('.')}/")

    def _content(self, path: str) -> bytes | None:
        return read_limited(path) if os.path.isfile(path) else None


class Commit(Disk):
    """The files of one commit, addressed by the paths that they would have in the working tree."""

    def __init__(self, repository: Repository, revision: str) -> None:
        super().__init__(repository.root, os.path.join(repository.root, "src"))
        self.repository, self.oid = repository, repository.commit_named(revision)
        self._revision, self._root = revision, f"{absolute(repository.root)}/"
        listed = repository.entries("ls-tree", "-r", "-z", "--name-only", "--full-tree", self.oid)
        self._paths = {self._root + name for name in listed}
        self._folders = {posixpath.dirname(path) for path in self._paths if path.endswith(".py")}

    def is_folder(self, path: str) -> bool:
        return path in self._folders

    def name_of(self, path: str) -> str:
        return f"{self._revision}:{path.removeprefix(self._root)}"

    def _content(self, path: str) -> bytes | None:
        name = f"{self.oid}:{path.removeprefix(self._root)}"
        return self.repository.output("cat-file", "blob", name) if path in self._paths else None


@dataclass(frozen=True, slots=True)
class SourceFile:
    files: Disk
    path: str

    @classmethod
    def named(cls, name: str) -> SourceFile:
        """The file at a path or at `REV:path`.

        As in git, the path after `REV:` starts at the top of the repository, unless it begins with `./`.
        """
        revision, colon, path = name.partition(":")
        if os.path.lexists(name) or not (revision and colon):
            source = cls(Disk(), absolute(name))
        else:
            repository = Repository.holding(["."])
            start = "." if path.startswith(("./", "../")) else repository.root
            source = cls(Commit(repository, revision), absolute(os.path.join(start, path)))
        if source.files.read(source.path) is None:
            raise InputError(f"there is no file {name}")
        return source


def absolute(path: str) -> str:
    return Path(os.path.abspath(path)).as_posix()


def public_name(repository: Repository) -> str:
    """The address of `origin`, without any password or token; or else the bare name of the folder."""
    address = os.fsdecode(repository.ask("config", "remote.origin.url").stdout).strip()
    match = _WITH_A_SCHEME.fullmatch(address)
    if match and not _HOLDS_A_HOST_OR_A_QUERY.search(match["user"] or ""):
        address = match["scheme"] + match["place"]
    elif not _AS_FOR_SCP.fullmatch(address):
        address = ""
    has_a_token = Secrets(os.environ).held_by(address)  # in the place of a user, or in the path
    return address if address and not has_a_token else os.path.basename(repository.root)


def message_of_the_change(repository: Repository, since: str, until: str, paths: Sequence[str]) -> str:
    """The message of the last commit in `since..until` that changed one of the files, or "" if none did."""
    options = ("-1", "--format=%B", "--encoding=UTF-8", "--no-show-signature")
    said = repository.output("--literal-pathspecs", "log", *options, f"{since}..{until}", "--", *paths)
    return said.decode(errors="replace").strip()
