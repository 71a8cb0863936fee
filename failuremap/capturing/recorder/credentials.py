"""Finding secrets in what is about to be recorded. What is said of one never quotes it."""

from __future__ import annotations

import json
import re
from base64 import b64encode
from contextlib import suppress
from urllib.parse import quote, quote_plus, unquote

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator, Mapping
    from typing import Any

# These two match a variable's name in capitals, with `_` between its words.
_SECRET_NAME = re.compile(
    r"SECRET|PASSW(OR)?D|PASSPHRASE|CREDENTIAL|TOKEN(?!IZ)|AUTHORIZATION|CONNECTION_?STRING|_PWD(?![A-Z])"
    r"|(?<![A-Z])((API|ACCESS|PRIVATE|APP|AUTH|SSH|LICENSE|MASTER|SIGNING)?KEYS?|(DB|SSH)?PASS(CODE)?|PW|PAT|PIN"
    r"|O?AUTH|BEARER|JWT|CREDS?|COOKIES?|DSN|SALT|SIGNATURE|WEBHOOK|SESSION_?(ID)?$)(?![A-Z])"
)
_NAME_OF_A_SETTING = re.compile(
    r"^(XDG|DESKTOP|TERM)_|_(FILE|PATH|DIR|SOCK|NAME|USER|USERNAME|HOST|PORT|TYPE|MODE|METHOD|BACKEND|PROVIDER"
    r"|ALGORITHM|PREFIX|LENGTH|SIZE|LIMIT|TTL|TIMEOUT|ENABLED)$"
)
_NO_SECRET = re.compile(
    r"(?i).{0,3}|true|false|none|null|(en|dis)abled?|default|required|optional|always|never|auto"
    r"|test(ing)?|dummy|example|secret|password|changeme"
)
_PASSWORD_IN_A_VALUE = re.compile(r"(?i)://[^\s:/@]*:(\S+)@|\b(?:password|pwd)=([^\s;&]+)")
# A shorter value turns up by chance: inside a longer word, or even as a word of its own.
_TELLING_ANYWHERE, _TELLING_AS_A_WORD, _TELLING_PART = 8, 6, 20
_FEWEST_IN_A_COPY = 5  # variables

_TOKENS = {
    "a private key": r"-----BEGIN [A-Z0-9 ]{0,30}PRIVATE KEY|AGE-SECRET-KEY-1[A-Z0-9]{50}",
    "a GitHub token": r"gh[pousr]_[A-Za-z0-9]{30}|github_pat_\w{22}",
    "a GitLab token": r"gl(?:pat|ptt|rt|dt)-[\w-]{20}",
    "an AWS key": r"AKIA[A-Z0-9]{16}|ASIA(?=[A-Z]{0,15}[0-9])[A-Z0-9]{16}",
    "an Azure key": r"AccountKey=[A-Za-z0-9+/]{40}",
    "a Google key": r"AIza[\w-]{35}|ya29\.[\w-]{30}|GOCSPX-[\w-]{24}",
    "a Slack token": r"xox[abeprs]-[A-Za-z0-9-]{10}|xapp-[0-9]-[\w-]{10}",
    "a Slack webhook": r"hooks\.slack\.com/services/[\w/]{30}",
    "a Stripe key": r"[sr]k_(?:live|test)_[A-Za-z0-9]{16}|whsec_[A-Za-z0-9]{24}",
    "a SendGrid key": r"SG\.[\w-]{22}\.[\w-]{43}",
    "a Hugging Face token": r"hf_[A-Za-z0-9]{30}",
    "a package registry's token": r"npm_[A-Za-z0-9]{36}|pypi-AgE[\w-]{30}|dckr_pat_[\w-]{20}",
    "an API key": r"sk-(?<![A-Za-z0-9]sk-)(?:(?:ant|proj|svcacct|admin|or)-[\w-]{20}|[A-Za-z0-9]{20})",
    "a JSON web token": r"eyJ[\w-]{8,2000}\.eyJ[\w-]{4}",
    "a bearer token": r"Bearer (?=[A-Za-z._~+/-]{0,40}[0-9])[\w.~+/-]{24}",
    "a password in an address": r"://[^\s:/@]{0,200}:(?=[^\s@0-9]{0,40}[0-9])(?![0-9]+/)[^\s@]{12,200}@",
}
_TOKEN_PATTERNS = {kind: re.compile(pattern, re.ASCII) for kind, pattern in _TOKENS.items()}
_HEXADECIMAL = re.compile(r"(?:[0-9a-f]{2})+")


class Secrets:
    """Knows the common forms of tokens, and the secrets of each environment that it has been shown."""

    def __init__(self, environment: Mapping[str, str]) -> None:
        self._first = {name: value for name, value in environment.items() if value}
        self._seen: set[tuple[str, str]] = set()
        self._telling: dict[str, str] = {}  # each spelling of a long secret, with the name of its variable
        self._short: dict[tuple[str, str], re.Pattern[str]] = {}
        self.learn(environment)

    def learn(self, environment: Mapping[str, str]) -> None:
        for name, value in sorted(set(environment.items()) - self._seen):
            for secret in _secrets_of(name, value):
                if len(secret) >= _TELLING_ANYWHERE:
                    self._telling.update(dict.fromkeys(_spellings(secret), name))
                    continue
                is_telling = len(secret) >= _TELLING_AS_A_WORD and not secret.isdigit()
                lead = r"(?<![^\W_])" if is_telling else re.escape(name) + r"\W{1,6}"
                self._short[name, secret] = re.compile(rf"{lead}{re.escape(secret)}(?![^\W_])")
            self._seen.add((name, value))

    def held_by(self, *values: Any) -> str | None:
        """Describe a secret in these texts, numbers, bytes, lists and dicts, or give None."""
        text = "\n".join(_texts_in(values))
        folded = text.lower()
        names = [name for spelling, name in list(self._telling.items()) if spelling in folded]
        names += [name for (name, _), pattern in list(self._short.items()) if pattern.search(text)]
        if names:
            return f"the value of the environment variable {names[0]}"
        for kind, pattern in _TOKEN_PATTERNS.items():
            if pattern.search(text):
                return f"what looks like {kind}"
        copied = sum(name in text and value in text for name, value in self._first.items())
        is_a_copy = copied >= max(_FEWEST_IN_A_COPY, len(self._first) / 2)
        return "a copy of the environment" if is_a_copy else None

    def screened(self, entry: dict[str, Any]) -> dict[str, Any]:
        """A recorded call as it is; or, if it holds a secret, an entry that only names and leaves it out."""
        label = label_of(entry)
        messages = [json.loads(entry[key]) for key in ("arguments", "outcome") if key in entry]
        words = [entry.get(key) for key in ("call", "gave", "keywords", "raised", "left_out")]
        if not (secret := self.held_by(label, words, messages)):
            return entry
        offers = (label, label.partition("[")[0] + "[...]", "a test")
        name = next((offer for offer in offers if not self.held_by(offer)), "")
        return {"test": name, "at": entry["at"], "left_out": f"it holds {secret}"}


def label_of(entry: Mapping[str, Any]) -> str:
    """The name of a call's test, without that of its file."""
    return str(entry["test"].split("::", 1)[-1] or "call")


def _secrets_of(name: str, value: str) -> list[str]:
    found = [part for match in _PASSWORD_IN_A_VALUE.findall(value) for part in match]
    found += list(map(unquote, found))
    words = re.sub(r"(?<=[a-z])(?=[A-Z])|\W", "_", name).upper()
    if _SECRET_NAME.search(words) and not _NAME_OF_A_SETTING.search(words):
        parts = re.findall(r"[\w+/=.~-]+", value)  # as the token in `Bearer ...`, or one line of a key
        found += [value.strip(), *(part for part in parts if len(part) >= _TELLING_PART)]
    return [secret for secret in found if not _NO_SECRET.fullmatch(secret)]


def _spellings(secret: str) -> set[str]:
    """In lower case: as it is, as Python, JSON and an address escape it, and as hex or base 64."""
    content = secret.encode(errors="replace")
    found = [secret, repr(secret)[1:-1], ascii(secret)[1:-1], repr(content)[2:-1], json.dumps(secret)[1:-1]]
    found += [quote(content), quote(content, safe=""), quote_plus(content), content.hex()]
    for start in range(3):  # base 64 takes three bytes at a time, and other text may come before the secret
        encoded = b64encode(content[start : start + (len(content) - start) // 3 * 3]).decode()
        found += [encoded, encoded.replace("+", "-").replace("/", "_")]
    return {spelling.lower() for spelling in found}


def _texts_in(values: Any) -> Iterator[str]:
    """Each text in the values. The codec writes bytes as hexadecimal digits, or as a list of numbers."""
    if isinstance(values, bytes):
        yield values.replace(b"\0", b"").decode(errors="replace")  # UTF-16 has zeros between its letters
    elif isinstance(values, dict):
        yield from _texts_in(list(values.items()))
    elif isinstance(values, (list, tuple)):
        with suppress(TypeError, ValueError):
            yield from _texts_in(bytes(values)) if values else ()
        if values and all(type(item) is str and len(item) == 1 for item in values):
            yield "".join(values)
        for item in values:
            yield from _texts_in(item)
    elif values is not None:
        yield str(values)
        if isinstance(values, str) and _HEXADECIMAL.fullmatch(values):
            yield from _texts_in(bytes.fromhex(values))
