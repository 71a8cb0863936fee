"""The reader of replies. A right answer gives 10 for 4; `broken` gives 5 and `attempt` gives 6."""

import json
import subprocess
import sys
import time
import tracemalloc
from dataclasses import replace
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from failuremap.grading.repair_spec import RepairSpec
from failuremap.grading.replies.final_code import last_code_in

ROOT = Path(__file__).parents[3]
SIGNATURE = "def solve(x):"
BROKEN = "def solve(x):\n    y=x+1  # one more\n    return y\n"
ATTEMPT = "def solve(x):\n    y=x+1\n    return y+1\n"
PROMPT = RepairSpec(signature=SIGNATURE, broken=BROKEN, attempt=ATTEMPT)
FUNCTION = "def solve(x):\n    y = x + 1\n    return y * 2\n"
BODY = FUNCTION.partition("\n")[2]
WRONG = "```python\ndef solve(x):\n    return 0\n```\n"


def code_in(reply, spec):
    return last_code_in([reply], spec)


def fenced(code, language="python"):
    return f"```{language}\n{code}```\n"


def replacement(old, new, size=7):
    return f"{'<' * size} SEARCH\n{old}\n{'=' * size}\n{new}\n{'>' * size} REPLACE\n"


def solve_in(reply, prompt=PROMPT):
    exec(prompt.helpers + code_in(reply, prompt), names := {"__name__": "repair"})
    return names["solve"]


RIGHT = fenced(FUNCTION)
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
REPLIES |= {
    "a draft, then a body": f"{WRONG}No:\n{fenced(BODY)}",
    "a draft, then an unfenced body": f"{WRONG}No, use this:\n\n{BODY}",
    "a draft, then an unfenced function": f"{WRONG}No:\n{FUNCTION}",
    "a draft that does not parse": f"def solve(x:\n    return (\n\nSorry.\n\n{FUNCTION}",
    "a body, then another solve": f"{BODY}\n# Next task\ndef solve(x):\n    return x\n",
    "a body at the margin, then another solve": "return x * 2 + 2\ndef solve(x):\n    return x\n",
    "a body, then a fenced solve": f"{BODY}\nOr else:\n{WRONG}",
    "a body, then what it does not need": f"{BODY}\nimport absent\nint('a')\n",
    "a body, its helper and another's": "    return f(x)\ndef f(x): return 10\n"
    "def solve(): pass\ndef f(x): return 0\n",
    "a stripped body with a loop": "for y in [x + 1]:\n        x = y\n    return x * 2",
    "a string in a body at the margin": "text = " + "'" * 3 + "a\nbc" + "'" * 3 + "\nreturn len(text) + 6",
    "a body with a local solve": "if x:\n    solve = x + 1\n    return solve * 2\n",
    "a space, then prose": f" Sure, here:\n{RIGHT}",
    "a space, then a module": f" K = 2\n{FUNCTION.replace('2', 'K')}",
    "a constant in a list": "1. Add:\n   ```\n   K = 2\n   ```\n" + fenced(FUNCTION.replace("2", "K")),
    "a stripped body with a helper": "def f(y):\n        return y * 2\n    return f(x + 1)",
    "brackets at the margin": "Use:\ndef solve(x):\n    return sum([\nx + 6\nfor _ in 'a'\n])\n",
    "a fence on one line": "```python def solve(x): return x * 2 + 2``` is right.",
    "fences within a fence": f"````markdown\nUse this.\n{RIGHT}````",
    "a fence with a title": fenced(FUNCTION, 'python title="a.py"'),
    "a wrong language": fenced(FUNCTION, "text"),
    "a translation": RIGHT + fenced("function solve(x) {\n  return 0;\n}\n", "js"),
    "a file's name": f"solve.py\n{FUNCTION}",
    "prose that looks like code": f"x = 4 gives 10.\nfor example:\n\n{FUNCTION}\nif x is 0, it gives 2.\n",
    "a list in the prose": f"{FUNCTION}\n- y = x + 1\n- return y\n\nOutput: 10\n",
    "an open fence, then prose": f"```python\n{FUNCTION}\nThat is all (I think.",
    "a line of the answer": f"{RIGHT}The line that matters:\n" + fenced("return y * 2\n"),
    "a line of broken": f"{RIGHT}It was:\n" + fenced("    return y\n"),
    "a test that is cut off": f"{RIGHT}```python\nimport unittest\nclass TestIt(unittest.Te",
    "data that is cut off": f"{RIGHT}```python\ncases = [(1, 4),",
    "an example in the prose": f"{RIGHT}So:\n\nx = 4 -> 10",
    "a call that is cut off": f"```python\n{FUNCTION}print(solve(",
    "a test that imports it": RIGHT + fenced("from solution import solve\nassert solve(1) == 4\n"),
    "a tag in the prose": f"{RIGHT}I left `</think>` alone.",
    "a thought after the answer": f"{RIGHT}<think>{WRONG}</think>Done.",
    "a stray quote in a thought": f"<think>{WRONG}# so no </think>\n{FUNCTION}",
    "a tag in a thought's code": f"<think>a = '</think>'\n{WRONG}</think>\n{BODY}",
    "a name like a tag": "```\nTHINK = CODE = 0\ndef solve(x):\n    return [10][THINK] + [0][CODE]\n```",
}


@pytest.mark.parametrize("name", REPLIES)
def test_a_reply_is_graded_as_the_code_that_it_is(name):
    assert solve_in(REPLIES[name])(4) == 10


SAMPLES = [json.loads(line) for line in (ROOT / "tests/samples/replies.jsonl").read_text().splitlines()]


@pytest.mark.parametrize("sample", SAMPLES, ids=lambda sample: sample["name"])
def test_each_sample_gets_its_result(sample):
    stages = json.loads((ROOT / "records/FA-99646.json").read_text())["implementations"]
    sources = [stages[name]["source"] for name in ("broken", "attempt")]
    shown = [source[source.index("def solve") : source.index("def check")] for source in sources]
    prompt = RepairSpec(
        signature="def solve(base, span):", helpers="import json\n", broken=shown[0], attempt=shown[1]
    )
    has_answer = code_in(sample["completion"], prompt) is not None
    passes = has_answer and solve_in(sample["completion"], prompt)(3, [1, 7]) == [-2, 4]
    assert passes == sample["passes"]


THOUGHTS = [
    *((f"<{word}>", f"</{word}>") for word in ("think", "Thinking", "reasoning", "scratchpad", "seed:think")),
    ("[THINK]", "[/THINK]"),
    ("\u25c1think\u25b7", "\u25c1/think\u25b7"),
    ("<|begin_of_thought|>", "<|end_of_thought|>"),
    ("<|channel|>analysis<|message|>", "<|end|><|start|>assistant<|channel|>final<|message|>"),
    ("analysisWe need", "assistantfinal"),
]


@pytest.mark.parametrize(("opening", "closing"), THOUGHTS)
def test_reasoning_is_dropped_whether_or_not_it_ends(opening, closing):
    assert code_in(f"{opening}{WRONG}{closing}{BODY}", PROMPT) == FUNCTION
    assert code_in(f"{WRONG}{closing}{BODY}", PROMPT) == FUNCTION
    assert code_in(f"{opening}\n{RIGHT}", PROMPT) is None
    assert code_in(f"{opening}\n{RIGHT}{closing}I give up.", PROMPT) is None


@pytest.mark.parametrize(
    "token",
    ["</s>", "<|im_end|>", "<|eot_id|>", "<|end|>", "<eos>", "<\uff5cend\u2581of\u2581sentence\uff5c>"],
)
def test_what_follows_an_end_token_is_dropped(token):
    assert code_in(f"{FUNCTION.rstrip()}{token} </think>\n{WRONG}", PROMPT) == FUNCTION


@pytest.mark.parametrize(
    "frame", ["[PYTHON]\n{}", "[CODE]{}[/CODE]", "<pre><code>{}</code></pre>", "<|im_start|>assistant\n{}"]
)
@pytest.mark.parametrize("code", [FUNCTION, BODY])
def test_wrappers_are_dropped(frame, code):
    assert code_in(frame.format(code), PROMPT) == FUNCTION


@pytest.mark.parametrize("space", ["\xa0", "\u2003", "\u202f", "\u3000"])
def test_odd_spaces_indent_but_stay_in_strings(space):
    reply = f'def solve(x):\n{space * 4}return \'{space}\' + """\n{space}"""\n'
    assert solve_in(reply)(4) == f"{space}\n{space}"


@pytest.mark.parametrize(
    "frame", ["{}", "It's this:\n```python\ndef solve(x):\n{}```", "<answer>\n{}</answer>"]
)
@pytest.mark.parametrize("quote", ["'", '"', "'" * 3])
@pytest.mark.parametrize("text", ["<code>a</code>", "```", "a ~~~ b", "</think>", "[THINK]", "<|endoftext|>"])
def test_markup_in_a_string_is_kept(frame, quote, text):
    assert solve_in(frame.format(f"    return {quote}{text}{quote}\n"))(4) == text


PASSED_OVER = [
    "    pass\n",
    "    ...\n",
    '    """Doubles."""\n',
    "    raise NotImplementedError('later')\n",
    "    y = x + 1\n    return y\n",
    '    """Old."""\n    y = (x+1)\n\n    return y  # the bug\n',
    "    y = x + 1\n    return y + 1\n",
]


@pytest.mark.parametrize("body", PASSED_OVER)
@pytest.mark.parametrize("head", ["", "def solve(x):\n", "def solve(x: int) -> int:\n"])
def test_stubs_and_quotations_count_only_when_there_is_nothing_else(head, body):
    assert code_in(f"{RIGHT}You gave me:\n{fenced(head + body)}", PROMPT) == FUNCTION
    assert code_in(f"{fenced(head + body)}becomes\n{fenced(BODY)}", PROMPT) == FUNCTION
    assert code_in(fenced(head + body), PROMPT) == (head or f"{SIGNATURE}\n") + body


def test_a_quotation_in_the_same_block_and_a_bare_signature_are_passed_over():
    assert code_in(f"{FUNCTION}\n# It was:\n{BROKEN}", PROMPT) == FUNCTION
    assert code_in(RIGHT + fenced(f"{SIGNATURE}\n    # your code here\n"), PROMPT) == FUNCTION


def test_a_mended_helper_makes_broken_a_new_answer():
    prompt = RepairSpec(
        signature=SIGNATURE, helpers="def f(x):\n    return x\n", broken="def solve(x):\n    return f(x)\n"
    )
    assert solve_in(WRONG + fenced(f"def f(x):\n    return 10\n{prompt.broken}"), prompt)(4) == 10
    assert solve_in(RIGHT + fenced(prompt.helpers + prompt.broken), prompt)(4) == 10
    assert solve_in(replacement("    return x", "    return 10"), prompt)(4) == 10


CHANGE = "-    return y\n+    return y * 2\n"
EDITS = {
    "wrong numbers": fenced(
        f"--- a/f.py\n+++ b/f.py\n@@ -70,9 +70,1 @@\n     y=x+1  # one more\n{CHANGE}", "diff"
    ),
    "as prompts show it": fenced(f" def solve(x):\n     y = x + 1\n{CHANGE}", "diff"),
    "an unclosed fence": f"```diff\n{CHANGE}",
    "no header": fenced(CHANGE, ""),
    "unfenced": f"Apply this:\n\n def solve(x):\n     y = x + 1\n{CHANGE}\n- It doubles.\n- It is short.\n",
    "context with no sign": f"def solve(x):\n    y = x + 1\n{CHANGE}",
    "context from the script": fenced(
        f" N = 1\n {SIGNATURE}\n     y = x + 1\n{CHANGE} def check():\n", "diff"
    ),
    "no indent": fenced("- return y\n+ return y * 2\n", "diff"),
    "two hunks": "@@ -2 +2 @@\n-    y = x + 1\n+    y = x + 2\n@@ -3 +3 @@\n"
    "-    return y\n+    return y + x\n",
    "an insertion": fenced("     y = x + 1\n+    y *= 2\n     return y\n", "diff"),
    "an import": "@@ -1 +1,2 @@\n import json\n+import math\n"
    "@@\n-    return y\n+    return math.prod([y, 2])\n",
    "after a draft": WRONG + fenced(CHANGE, "diff"),
    "a correction": fenced("-    return y\n+    return 0\n", "diff") + "No:\n" + fenced(CHANGE, "diff"),
    "short marks": replacement("    return y", "    return y * 2", 5),
    "long marks": replacement("    return y", "    return y * 2", 9),
    "part of a line": replacement("x + 1", "x + 6"),
    "two replacements": fenced(replacement("    y = x + 1", "    y = x + 2"))
    + fenced(replacement("    return y", "    return y + x")),
    "then a quotation": replacement("    return y", "    return y * 2") + fenced(BROKEN),
}


@pytest.mark.parametrize("name", EDITS)
def test_an_edit_is_applied_to_broken(name):
    assert solve_in(EDITS[name])(4) == 10


def test_an_edit_takes_the_first_match_unless_its_context_names_another():
    prompt = replace(PROMPT, broken="def solve(x):\n    x += 1\n    x += 1\n    return x\n")
    assert solve_in(replacement("    x += 1", "    x *= 2"), prompt)(4) == 9
    assert solve_in("@@ -1 +1 @@\n-    x += 1\n+    x *= 2\n     return x\n", prompt)(4) == 10


@pytest.mark.parametrize(
    "demonstration",
    [
        "print(solve())",
        "assert solve(1) == 0",
        "result = solve(None)\nresult.sort()",
        "for case in [None]:\n    print(case, solve(case))",
        "n = int(input())\nprint(solve(n))",
        "data = open('absent').read()\nprint(solve(data))",
        "exit(solve(1))",
        "test_it()",
        "import doctest\ndoctest.testmod()",
        "import unittest\nclass T(unittest.TestCase):\n    def test(self): solve()\nunittest.main()",
        "import pytest\n@pytest.mark.slow\ndef test_it():\n    assert solve(1)\ntest_it()",
        "def main():\n    print(solve())\nmain()",
        "from solution import solve\nsolve(1)",
        "if __name__ == '__main__':\n    solve()",
        ">>> solve(4)\n10",
    ],
)
@pytest.mark.parametrize("frame", ["{}", "```python\n{}```"])
@pytest.mark.parametrize("code", [FUNCTION, BODY])
def test_a_demonstration_is_dropped(code, frame, demonstration):
    assert code_in(frame.format(f"{code}\n{demonstration}\n"), PROMPT) == FUNCTION


MODULES = [
    f"import time; time.sleep(0)\nprint('loading')\n\n\n{FUNCTION}",
    "T = {}\ndef solve(x): return T[x]\nfor n in range(5):\n    T[n] = 2 * n + 2\n",
    "T = {}\ndef solve(x): return T[x]\ndef fill(): T[4] = 10\nfill()\n",
    "T = {}\ndef solve(x): return T.get(x, 10)\nfor n in range(5):\n    T[n] = solve(n)\n",
    f"from functools import cache\n{FUNCTION}solve = cache(solve)\n",
    f"{FUNCTION}inner = solve\nsolve = lambda x: inner(x)\n",
    "def solve(x): return solve.k\nsolve.k = 10\n",
    "def solve(x): return f(x)\ndef f(x): return solve(4) if x > 4 else 10\n",
    f"{FUNCTION}import sys\nsys.setrecursionlimit(sys.getrecursionlimit())\n",
    f"from decimal import getcontext\n{FUNCTION}context = getcontext()\ncontext.prec = context.prec\n",
    f"{FUNCTION}\n\ndef spare():  # as it was written\n    return  1\n",
]


@pytest.mark.parametrize("module", MODULES)
def test_a_module_keeps_its_text_and_all_that_it_needs(module):
    assert solve_in(module)(4) == 10
    assert code_in(module, PROMPT) == module
    assert code_in(f"Here:\n{fenced(module + 'print(solve())' + chr(10))}", PROMPT) == module


def test_what_stays_keeps_its_line():
    reply = "import pytest\ndef solve(x): return K\npytest.main()\nK = 10\nprint(K)\n"
    assert code_in(reply, PROMPT) == "\ndef solve(x): return K\n\nK = 10\n"


def test_a_copy_of_the_script_loses_its_checks():
    source = json.loads((ROOT / "records/FA-99646.json").read_text())["implementations"]["attempt"]["source"]
    code = code_in(source, RepairSpec(signature="def solve(base, span):"))
    assert code == source[: source.index("def check")]


def test_a_sketch_of_the_records_own_table_does_not_replace_it():
    reply = "Given\n```\nTABLE = {...}\n```\nuse\n```\nreturn TABLE[x]\n```"
    assert solve_in(reply, replace(PROMPT, helpers="TABLE = {4: 10}\n"))(4) == 10


@pytest.mark.parametrize(
    "code",
    [
        "def solve(x",
        "def solve(x):\n",
        "def sol",
        "def solve(x):\n    y = x + 1\n    return (y *",
        "def solve(x):\n    return f(x)\ndef f(x):\n    return (",
        "def solve(x):\n    return T[x]\nT = {4: 10,",
        "def solve(x):\n    y = x + 1\nreturn y",
        "def solve(x):\n    if x: return 10\n    retrun 0",
        "import math\ndef helper(x):\n    return [",
        "K = = 2\ndef solve(x):\n    return 10",
    ],
)
@pytest.mark.parametrize("earlier", ["", RIGHT])
def test_a_last_answer_that_does_not_parse_is_given_as_it_is(earlier, code):
    assert code_in(f"{earlier}```python\n{code}", PROMPT).rstrip() == code.rstrip()


@pytest.mark.parametrize("body", ["    y = (x +", "    y x\n    return 10", "      y = 1\n    return 10"])
def test_a_body_that_does_not_parse_gets_the_signature(body):
    assert code_in(body, PROMPT) == code_in(f"{RIGHT}```\n{body}", PROMPT) == f"{SIGNATURE}\n{body}\n"


@pytest.mark.parametrize("ending", [SIGNATURE, "def sol", "```\ny = (x +"])
def test_a_reply_that_stops_as_it_starts_a_new_answer_fails(ending):
    with pytest.raises(SyntaxError):
        solve_in(f"{RIGHT}Better:\n\n{ending}")


def test_an_edit_that_is_cut_off_fails():
    with pytest.raises(SyntaxError):
        solve_in(f"{RIGHT}<<<<<<< SEARCH\n    return y\n=======\n    return y * 2")


def test_newer_syntax_is_left_to_the_sandbox():
    module = "type Number = int\ndef solve[T](x: T):\n    return f'{'a'}'\n"
    assert code_in(module, PROMPT) == code_in(WRONG + fenced(module), PROMPT) == module


@pytest.mark.parametrize("body", ["while True: pass", "import os; os.abort()", "raise KeyError(x)"])
def test_a_lone_statement_is_a_body(body):
    assert code_in(body, PROMPT) == f"{SIGNATURE}\n    {body}\n"


@pytest.mark.parametrize(
    "reply",
    [
        "",
        "Sorry",
        "I can't do that.\n\n- It is too hard.\n",
        "# nothing",
        "def other(x):\n    return 10\n",
        "class A:\n    def solve(self, x):\n        return 10\n",
        fenced("import math\n") + fenced("def other(x):\n    return 10\nprint(other(4))\n"),
        fenced("print(solve(4))\n"),
        fenced(" def solve(x):\n-    return z\n+    return 10\n", "diff"),
        replacement("    return z", "    return 10") + replacement("    return y", "    return 10"),
    ],
)
def test_a_reply_with_no_answer_gives_none(reply):
    assert code_in(reply, PROMPT) is None


def test_a_body_is_no_answer_without_a_signature():
    assert code_in(BODY, RepairSpec()) is None
    assert code_in(RIGHT, RepairSpec()) == FUNCTION


def test_markdown_is_not_imported_for_a_reply_with_no_fence():
    program = (
        "import sys; from failuremap.grading.replies.final_code import RepairSpec, last_code_in; "
        f"spec = RepairSpec(signature={SIGNATURE!r}); "
        f"print(last_code_in([{BODY!r}], spec) == {FUNCTION!r}, 'markdown_it' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", program], cwd=ROOT, text=True) == "True False\n"


@pytest.mark.parametrize(
    "piece",
    ["`", "```\n", " ", "a ", "'", '"""a', "(", "<think>", "<think>#</think>\n", "+x=1\n", WRONG, FUNCTION],
)
def test_a_long_reply_is_read_in_linear_time(piece):
    start = time.process_time()
    code_in(f"{BROKEN}Then:\n" + piece * (2**15 // len(piece)), PROMPT)
    assert time.process_time() - start < 2


def test_code_that_is_too_long_to_take_apart_loses_only_its_demonstration():
    for code, calls in ((FUNCTION, 12_000), (f"{SIGNATURE}\n    return f'{'{x}' * 100_000}'\n", 1)):
        assert code_in(fenced(code + "solve(1)\n" * calls), PROMPT) == code


ROWS = "".join(f"    {n}: {2 * n + 2},\n" for n in range(8000))
TABLE, LOOKUP = f"T = {{\n{ROWS}}}\n", "def solve(x):\n    return T[x]\n"
MANY = "".join(f"T[{n}] = {2 * n + 2}\n" for n in range(4000))
LARGE = {
    "a table above": TABLE + LOOKUP,
    "a table below": LOOKUP + TABLE,
    "a table and a demonstration": f"Here:\n{fenced(TABLE + LOOKUP + 'print(solve())' + chr(10))}Done.",
    "a table in another block": fenced(TABLE) + "Then:\n" + fenced(LOOKUP),
    "a table in a body": TABLE + "return T[x]\n",
    "a table in a stripped body": TABLE + "    return T[x]\n",
    "an indented module": "  " + (TABLE + LOOKUP).replace("\n", "\n  "),
    "many statements around it": f"T = {{}}\n{MANY}@(lambda f: lambda x: f(x - 1))\n"
    f"def solve(x):\n    return T[x + 1]\n{MANY}",
    "many statements, then a quotation": fenced(f"T = {{}}\n{MANY}{LOOKUP}") + "It was:\n" + fenced(BROKEN),
    "many drafts": f"{WRONG}No.\n" * 1500 + RIGHT,
    "many drafts in plain fences": fenced("return 0\n", "") * 1501 + "So:\n" + fenced(BODY, ""),
    "many examples after it": RIGHT + fenced("print(solve(4))\n") * 1500,
    "long reasoning": WRONG + "It isn't `x + 1`, I think.\n" * 5000 + FUNCTION,
}


@pytest.mark.parametrize("name", LARGE)
def test_a_large_reply_is_read_as_a_small_one_is(name):
    assert solve_in(LARGE[name])(4) == 10


@pytest.mark.parametrize("frame", ["{}", FUNCTION + "{}", "{}" + FUNCTION])
@pytest.mark.parametrize("lines", ["abcd=12\n" * 2**14, f"a=[{'1,' * 2000}]\n" * 100], ids=["short", "long"])
def test_a_large_reply_takes_little_memory(frame, lines):
    reply = frame.format(lines)
    tracemalloc.start()
    try:
        code = code_in(reply, PROMPT)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert code == (reply if FUNCTION in reply else None)
    assert peak < 50 * len(reply)  # its tree would take 300 times its size


PIECES = [
    *REPLIES.values(),
    *EDITS.values(),
    *MODULES,
    *PASSED_OVER,
    "```",
    "\0",
    "\ud800",
    "\f",
    "\n",
    "\\\n",
]
PIECES += ["(" * 300, "-" * 9000 + "1", "1" + "+1" * 900, '"""' * 60, "'" * 3]


@given(
    st.lists(st.sampled_from(PIECES), max_size=4),
    st.integers(0, 40),
    st.sampled_from(
        [PROMPT, RepairSpec(), replace(PROMPT, helpers="K = 1\ndef f(x): return K\nT = [f(1)]\n")]
    ),
)
def test_any_reply_gives_code_or_none(pieces, lost, prompt):
    reply = "".join(pieces)
    code = code_in(reply[: len(reply) - lost], prompt)
    assert code is None or code.strip()


@pytest.mark.parametrize(
    "reply",
    [
        "if True:\n    def solve(x): return abs(x)\n",
        "from operator import abs as solve\n",
        "solve: object = abs\n",
    ],
)
def test_solve_may_be_bound_in_any_way(reply):
    assert code_in(reply, RepairSpec(signature="def solve(x):")) == reply


def test_any_code_answers_a_script_with_no_solve():
    assert code_in("Try:\n```python\ndef other(): return 1\n```", RepairSpec()) == "def other(): return 1\n"


@pytest.mark.parametrize(
    "remark",
    [
        "",
        "Done.",
        "done",
        "I changed `solve`, and `solve(4)` gives 10.",
        "solve(4)",
        "double(5)",
        "x = 4",
        fenced("solve\n"),
        fenced("y\n"),
        fenced("print(solve(4))\n"),
        fenced("assert double(5) == 10\n"),
        fenced(">>> solve(4)\n10\n"),
        fenced("all tests pass\n", ""),
        fenced("pytest -q\n", ""),
        f"<think>{WRONG}</think>Done.",
    ],
)
def test_a_closing_remark_is_not_the_answer(remark):
    assert last_code_in([WRONG, RIGHT, remark, remark], PROMPT) == FUNCTION
    assert last_code_in([remark, "Done."], PROMPT) == code_in(remark, PROMPT)


@pytest.mark.parametrize(
    "last",
    [
        WRONG,
        BROKEN,
        "return 0",
        "raise KeyError(x)",
        "pass",
        "```python\ndef sol",
        "```\ny = (x +",
        SIGNATURE,
    ],
)
def test_a_last_message_that_is_wrong_or_cut_off_is_still_the_answer(last):
    assert last_code_in([RIGHT, last, "Done."], PROMPT) == code_in(last, PROMPT) not in (None, FUNCTION)


def test_no_message_is_no_answer():
    assert last_code_in([], PROMPT) is None


@pytest.mark.parametrize("start", [0, len(SIGNATURE) + 1])
def test_a_change_of_indent_alone_is_a_new_answer(start):
    broken = "def solve(x):\n    for y in range(4):\n        x += y\n        return x\n"
    mended = broken.replace("    return", "return")
    reply = f"{fenced(mended[start:])}It was:\n{fenced(broken[start:])}"
    assert solve_in(reply, replace(PROMPT, broken=broken))(4) == 10
