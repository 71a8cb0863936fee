"""Drops what a chat format adds to a reply: reasoning, end tokens, wrapper tags and odd spaces."""

from __future__ import annotations

import re

from failuremap.rules.replies.masking import masked, replaced

_THOUGHT = (
    "(?:seed:)?think|thinking|thoughts?|reason|reasoning|reflection|analysis|scratch_?pad|inner_monologue"
)
_WRAPPER = "(?:final_)?answer|final|code|solution|sol|python|pre|output|response|result"
_BAR = r"[|\uff5c]"

# Each way to open a thought, with the way to close it. The same word must stand for {} in both.
_THOUGHT_MARKS = [
    (r"<{}>", r"</{}>"),
    (r"(?<![^\s>])(?<![ \t])\[{}]", r"\[/{}]"),  # not `modes[THINK]` or `x in [THINK]`
    (r"\u25c1{}\u25b7", r"\u25c1/{}\u25b7"),
    (r"<\|(?:begin_of_|start_)?{}\|>", r"<\|(?:end_of_|end_|/){}\|>"),
    # Harmony channels, with their special tokens and with those stripped.
    (r"<\|channel\|>(?:analysis|commentary)", r"<\|channel\|>final *(?:<\|constrain\|>\w+)?<\|message\|>"),
    (r"\Aanalysis(?=(?-i:[A-Z]))", r"assistantfinal"),
]
_END_TOKENS = [
    rf"<{_BAR}(?:end.?of.?(?:text|turn|sentence)|im_end|eo[mst](?:_id)?|return|file_sep\w*|fim_pad){_BAR}>",
    r"<\|end\|>(?!\s*<\|(?:start\|>assistant|channel))",  # which otherwise only parts two channels
    rf"<{_BAR}(?:user{_BAR}>|im_start\|>user|end_of_turn_token\|>)",
    r"</s>|<eo[st]>|<end_of_turn>|<file_sep>",
]
_MARK = re.compile(
    "|".join(
        [
            *(f"(?P<opens{n}>{opening})" for n, (opening, _) in enumerate(_THOUGHT_MARKS)),
            *(f"(?P<closes{n}>{closing})" for n, (_, closing) in enumerate(_THOUGHT_MARKS)),
            *_END_TOKENS,
        ]
    ).replace("{}", f"(?:{_THOUGHT})"),
    re.IGNORECASE,
)
_TAG = re.compile(
    rf"</?(?:{_WRAPPER})(?: \w+=[^<>\n]{{1,80}})?>|^ ?\[(?:{_WRAPPER})]|\[/(?:{_WRAPPER}|inst)]"
    rf"|\\(?:begin|end){{code}}|<{_BAR}[\w\u2581]{{1,40}}{_BAR}>(?:assistant\b)?|<s>",
    re.IGNORECASE | re.MULTILINE,
)
_ODD_SPACE = re.compile("[\xa0\u1680\u2000-\u200a\u202f\u205f\u3000]")
_INVISIBLE = re.compile("[\u200b\u2060\ufeff]")


def without_markup(reply: str) -> str:
    text = replaced(_TAG, lambda _: "\n", _without_reasoning(reply))
    return replaced(_INVISIBLE, lambda _: "", replaced(_ODD_SPACE, lambda _: " ", text))


def _without_reasoning(reply: str) -> str:
    """What stands outside every thought, up to the first end token."""
    visible = masked(reply)
    said: list[str] = []
    start = 0
    while mark := _MARK.search(visible, start):
        said.append(reply[start : mark.start()])
        if mark.lastgroup is None:  # an end token
            return "\n".join(said)
        if mark.lastgroup.startswith("closes"):  # the prompt opened this thought
            said, start = [], mark.end()
        elif end := _end_of_thought(mark, reply):
            start = end
        else:
            return "\n".join(said)
    return "\n".join([*said, reply[start:]])


def _end_of_thought(opening: re.Match[str], reply: str) -> int | None:
    """A stray quote in a thought can hide its closing tag, so a hidden one serves if no other comes first."""
    closing = _THOUGHT_MARKS[int(str(opening.lastgroup).removeprefix("opens"))][1]
    word = re.search(f"(?:{_THOUGHT})(?=\\W*$)", opening[0], re.IGNORECASE)
    pattern = re.compile(closing.replace("{}", word[0].lower() if word else ""), re.IGNORECASE)
    if not (first := pattern.search(reply, opening.end())):
        return None
    following = _MARK.search(opening.string, first.start())
    return following.end() if following and pattern.fullmatch(following[0]) else first.end()
