"""How GitHub's runner reads a step's output, and how it runs a composite action."""

import os
import re
import subprocess
from functools import reduce

import yaml

from tests.support.records import ROOT
from tests.support.running import environment

BASH = os.environ.get("FMAP_BASH", "bash")


def commands(output):
    """The name, properties and data of each workflow command."""
    found = []
    for line in re.split(r"\r\n|\r|\n", output):
        if match := re.match(r"\s*::(\S*?)(?: (.*?))?::(.*)", line) or re.search(r"##\[(.*?)()\](.*)", line):
            pairs = (pair.split("=", 1) for pair in (match[2] or "").split(",") if "=" in pair)
            properties = {key: _unescaped(value, "0D|0A|3A|2C|25") for key, value in pairs}
            found.append((match[1], properties, _unescaped(match[3], "0D|0A|25")))
    return found


def _unescaped(text, codes):
    return re.sub(f"%({codes})", lambda match: chr(int(match[1], 16)), text)


def run_action_step(number, workspace, env, *, event=None, inputs=None):
    action = yaml.safe_load((ROOT / "action.yml").read_bytes())
    defaults = {name: facts["default"] for name, facts in action["inputs"].items()}
    context = {"inputs": defaults | (inputs or {}), "github": {"event": event or {}}}

    def evaluated(expression):
        names = re.fullmatch(r"\$\{\{ (.*) \}\}", expression)[1].split(" || ")
        values = (reduce(lambda value, key: value.get(key, {}), name.split("."), context) for name in names)
        return next(filter(None, values), "")

    step = action["runs"]["steps"][number]
    assert step["shell"] == "bash" and "${{" not in step["run"]
    own = {name: evaluated(expression) for name, expression in step.get("env", {}).items()}
    env = {"RUNNER_OS": "Linux"} | env
    return subprocess.run(
        [BASH, "--noprofile", "--norc", "-euo", "pipefail", "-c", step["run"]],
        cwd=workspace,
        env=environment(GITHUB_ACTION_PATH=str(ROOT), GITHUB_WORKSPACE=str(workspace), **env, **own),
        capture_output=True,
        text=True,
    )
