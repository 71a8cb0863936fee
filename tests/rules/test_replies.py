import pytest
from hypothesis import given
from hypothesis import strategies as st

from failuremap.rules.grading.replies import code_in

SIGNATURE = "def solve(x):"
FUNCTION = "def solve(x):\n    y = x + 1\n    return y * 2\n"
BODY = FUNCTION.partition("\n")[2]
WRONG = "```python\ndef solve(x):\n    return 0\n```\n"
REPLIES = {
    "a function": FUNCTION,
    "a body": BODY,
    "a body at the margin": "y = x + 1\nreturn y * 2",
    "a stripped body": BODY.strip(),
    "a body with tabs": BODY.replace("    ", "\t"),
    "a body, then a helper": "    return twice(x + 1)\n\ndef twice(y):\n    return y * 2\n",
    "a body, then a closing fence": f"{BODY}```\nThat returns the double.",
    "a body, then prose": f"{BODY}\nThis should fix it!",
    "a body, then the end token": f"{BODY}<|endoftext|>import antigravity",
    "a fenced body": f"Use:\n```\n{BODY}```",
    "a body with an inner solve": "    def solve(y):\n        return y * 2\n    return solve(x + 1)",
    "an indented function": "  " + FUNCTION.replace("\n", "\n  "),
    "helpers and imports": "from __future__ import annotations\nimport math\n"
    "solve = lambda x: math.prod([x + 1, 2])",
    "prose around a fence": f"Here's the fix:\n\n```python\n{FUNCTION}```\n\nIt's `right` now.<|endoftext|>",
    "a fence that ends a line": f"Here it is: ```python\n{FUNCTION.rstrip()}```",
    "a second thought": f"{WRONG}No, rather:\n~~~py\n{FUNCTION}~~~",
    "a last block of prose": f"```\n{FUNCTION}```\n```text\nsolve(1) now gives 4, and doesn't return 0\n```",
    "a last block that only calls it": f"```\n{FUNCTION}```\n```python\nprint(solve(1))\n```",
    "a last block that names it": f"```\n{FUNCTION}```\n```\ndef solve is now right\n```",
    "an unclosed fence": f"{WRONG}```python\n{FUNCTION}",
    "a fence in a list": "1. Replace it:\n\n   ```python\n   " + FUNCTION.replace("\n", "\n   ") + "```\n",
    "prose and no fence": f"Sure, here you go.\n\n{FUNCTION}\nLet me know if that helps.",
    "a fence in a string": f"NOTE = '''\n{WRONG}<|endoftext|>'''\n{FUNCTION}",
    "thinking aloud": f"<think>{WRONG}</think>\n{FUNCTION}",
    "a correction": f"def solve(x):\n    return 0\n\nWait, that's wrong. Corrected:\n\n{FUNCTION}",
    "a body, then a block of prose": f"```\n{BODY}```\n```\nIt must return the double\n```",
    "a last block of diff": f"```\n{FUNCTION}```\n```diff\n def solve(x):\n-    return 0\n```",
    "cut off in a test": f"{BODY}\ndef test():\n    assert solve([2,",
    "a helper in an earlier block": "```\ndef f(x): return x * 2\n```\n```\nsolve = lambda x: f(x + 1)\n```",
    "a constant in an earlier block": "```\nimport math\nK = math.isqrt(4)\n```\n"
    f"```\n{FUNCTION.replace('2', 'K')}```",
    "an import, then a body": "```\nimport math\n```\n```\n    return math.prod([x + 1, 2])\n```",
    "an import, then a future one": "```\nfrom math import *\n```\n"
    "```\nfrom __future__ import annotations\ndef solve(x: Unknown): return prod([x + 1, 2])\n```",
    "an import beside a first try": "```\nimport math\ndef solve(x): return 0\n```\n"
    "```\ndef solve(x): return math.prod([x + 1, 2])\n```",
    "a helper in a later block": "```\nsolve = lambda x: f(x + 1)\n```\n```\ndef f(x): return x * 2\n```",
    "a body, then a fenced helper": "```\nreturn f(x + 1)\n```\n```\ndef f(x): return x * 2\n```",
    "quoted lines and an example": "```\nimport absent\ny = x - 1\n```\n"
    f"```\n{FUNCTION}```\n```\nprint(solve(None))\n```",
    "a fence in a comment": f"```python\n{SIGNATURE}\n    # not the ``` marker\n{BODY}```",
    "a quoted call": "```\nmath.prod(y)\n```\n```\nimport math\nsolve = lambda x: math.prod([x + 1, 2])\n```",
    "a quoted line that shadows a built-in": "```\nsum = a + b\n```\n```\nreturn sum([x, 1]) * 2\n```",
    "a later block of tests": f"```\n{FUNCTION}```\n```\nfrom solution import *\ndef test(): solve(1)\n```",
    "the old helper, shown last": "```\ndef f(x): return x * 2\n```\n```\nsolve = lambda x: f(x + 1)\n```\n"
    "It was:\n```\ndef f(x): return x\n```",
    "an earlier helper that is wrapped": "```\nimport functools\ndef f(x): return x * 2\n```\n"
    "```\nf = functools.cache(f)\nsolve = lambda x: f(x + 1)\n```",
    "quotes in the prose": f'No """ is lost:\n```\n{SIGNATURE}\n    """Doubles."""\n{BODY}```',
    "a comment, then the end token": f"{BODY.rstrip()}  # fixed<|endoftext|>\n    yield x",
    "an example's data": "```\ndata = load()\n```\n"
    f"```\n{FUNCTION}if __name__ == '__main__':\n    solve(data)\n```",
    "prose, then a body": f"Here is the body:\n\n{BODY}",
    "prose, then a constant": f"Here is the fix:\n\nK = 2\n{FUNCTION.replace('2', 'K')}",
    "a last word": f"{FUNCTION}\nDone\n",
    "a fence in a docstring": f'```python\n{SIGNATURE}\n    """\n    ```\n    """\n{BODY}```',
    "tags": f"<answer>{FUNCTION}</answer><end_of_turn>",
    "Windows": "\ufeff" + f"```python\n{FUNCTION}```".replace("\n", "\r\n"),
    "a whole script": f"N = 2\nobservations = []\n{FUNCTION.replace('2', 'N')}solve(None)\nexit(0)",
}


@pytest.mark.parametrize("name", REPLIES)
def test_a_reply_is_graded_as_the_code_that_it_is(name):
    exec(code_in(REPLIES[name], SIGNATURE), names := {})
    assert names["solve"](4) == 10


@pytest.mark.parametrize(
    "frame", ["{}", "It's this:\n```python\ndef solve(x):\n{}```", "<answer>\n{}</answer>"]
)
@pytest.mark.parametrize("quote", ["'", '"', "'''"])
@pytest.mark.parametrize("text", ["<code>a</code>", "```", "a ~~~ b", "</think>", "<|endoftext|>"])
def test_markup_in_a_string_is_kept(frame, quote, text):
    exec(code_in(frame.format(f"    return {quote}{text}{quote}\n"), SIGNATURE), names := {})
    assert names["solve"](4) == text


def test_a_sketch_of_the_records_own_table_does_not_replace_it():
    reply = "Given\n```\nTABLE = {...}\n```\nuse\n```\nreturn TABLE[x]\n```"
    exec((helpers := "TABLE = {4: 10}\n") + code_in(reply, SIGNATURE, helpers), names := {})
    assert names["solve"](4) == 10


@given(
    st.lists(
        st.sampled_from(
            [*REPLIES.values(), "```", "\0", "\ud800", "(" * 300, "-" * 9000 + "1", '"""' * 60, "'''", "\n"]
        ),
        max_size=4,
    )
)
def test_any_reply_gives_some_code(parts):
    assert isinstance(code_in("".join(parts), SIGNATURE), str)
