"""A small project, and the steps from its tests to a record."""

import json
import re
import sys
import textwrap

import failuremap
from tests.support.running import fmap

RUN = ["-c", "import sys; sys.path.append('tests'); import run"]
NEW = ["new", "case", "--function", "f", "--broken", "bad/m.py", "--fixed", "good/m.py", "--calls", "calls"]
# As in a well-known set of buggy programs, an attribute hides a method, and a default list is shared.
NODE = """
class Node:
    def __init__(self, value, after=None, links=[]):
        self.value, self.after, self.links = value, after, links

    def after(self):
        return self.after
"""


def write(root, program, tests="", **others):
    """In the program, `<<a|b>>` is `a` with the bug and `b` without."""
    files = {"tests/run.py": f"from good.m import f\n{textwrap.dedent(tests)}", "tests/node.py": NODE}
    for folder, side in {"bad": r"\1", "good": r"\2"}.items():
        files[f"{folder}/m.py"] = re.sub(r"<<(.*?)\|(.*?)>>", side, textwrap.dedent(program))
    for name, text in (files | {f"{name}.py": text for name, text in others.items()}).items():
        (root / name).parent.mkdir(exist_ok=True)
        (root / name).write_text(text)


def capture(root, *command, target="good.m:f"):
    command = command or (sys.executable, *RUN)
    return fmap("capture", target, "-o", "calls", "--", *command, cwd=root)


def captured(root):
    return [json.loads(line) for line in (root / "calls").read_text().splitlines()[1:]]


def checks(root):
    return (root / "case/checks.py").read_text().partition("    count_steps()\n")[2]


def packed(root):
    done = fmap("pack", "case", "-o", "record.json", cwd=root)
    assert (done.returncode, done.stderr) == (0, "")
    return json.loads((root / "record.json").read_bytes())


def grades(root, record, *replies):
    """Whether broken, attempt, fixed and these replies pass."""
    stages = [record["implementations"][name]["source"] for name in ("broken", "attempt", "fixed")]
    with failuremap.Grader(root / "record.json") as grader:
        found = grader.grade([(record["id"], reply) for reply in (*stages, *replies)])
    assert {grade.status for grade in found} == {"graded"}
    return [grade.passed_variants for grade in found]
