"""Records for tests. Their recordings come from a plain interpreter, never from the code under test."""

import hashlib
import json
import os
import subprocess
import sys
import tempfile
import textwrap
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
PUBLISHED = ("FA-86501", "FA-99646")
PUBLISHED_FILES = [ROOT / "records" / f"{name}.json" for name in PUBLISHED]
OURS = [json.loads(path.read_bytes()) for path in sorted(ROOT.glob("records/FX-*.json"))]

PRELUDE = """\
import json
observations = []
def check(label, actual, expected):
    observations.append(dict(check=label, actual=actual, expected=expected, passed=actual == expected))
"""
FAILING_CHECK = 'check("the bug", 1, 2)\n'
EPILOGUE = """\
print(json.dumps({"observations": observations, "passed": all(x["passed"] for x in observations)}))
raise SystemExit(0 if all(x["passed"] for x in observations) else 1)
"""


def published(name="FA-99646"):
    return json.loads((ROOT / "records" / f"{name}.json").read_bytes())


def script(body="", *, failing=True):
    """A script in the published style, which runs `body` before its result."""
    return PRELUDE + textwrap.dedent(body) + "\n" + (FAILING_CHECK if failing else "") + EPILOGUE


def plain(source, *, python=sys.executable, env=None, **options):
    """`python script.py`, with no confinement."""
    with tempfile.TemporaryDirectory() as name:
        folder = os.path.realpath(name)
        Path(folder, "script.py").write_bytes(source if isinstance(source, bytes) else source.encode())
        base = {"PYTHONHASHSEED": "0", "PYTHONUTF8": "1", "LANG": "C.UTF-8", "TZ": "UTC", "USER": "fmap"}
        base |= {key: value for key, value in os.environ.items() if key == "LD_LIBRARY_PATH"}
        done = subprocess.run(
            [python, "-B", f"{folder}/script.py"],
            cwd=folder,
            env={**base, "HOME": folder, "TMPDIR": folder, **(env or {})},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=120,
            umask=0o022,
            **options,
        )
    done.stderr = done.stderr.replace(f"{folder}/".encode(), b"")
    return done


def recording(source, python=sys.executable):
    done = plain(source, python=python)
    stdout = done.stdout.decode(errors="surrogateescape")
    result, _ = json.JSONDecoder().raw_decode(stdout, stdout.rindex('{"observations"'))
    return {**result, "exit_code": done.returncode, "stdout": stdout, "stderr": done.stderr.decode()}


def set_source(record, stage, source):
    """Change a script and mend its digest, so that only running it tells."""
    digest = hashlib.sha256(source.encode()).hexdigest()
    record["implementations"][stage] = {"source": source, "sha256": digest}
    return record


def recorded(source, *, fixed=None, python=sys.executable, id="FT-1"):
    """An honest record whose `broken` and `attempt` are both `source`."""
    made = recording(source, python)
    record = {
        "id": id,
        "title": "A test case",
        "category": "Tests",
        "contract": "Return two.",
        "root_cause": "It returns one.",
        "checks": len(made["observations"]),
        "sha256": "0" * 64,
        "implementations": {},
        "verification": {"broken": made, "attempt": dict(made)},
    }
    for stage in ("broken", "attempt"):
        set_source(record, stage, source)
    if fixed:
        set_source(record, "fixed", fixed)["verification"]["fixed"] = recording(fixed, python)
    return record


def misbehaving(body):
    """A published record whose `broken` script first runs `body`."""
    record = published()
    source = record["implementations"]["broken"]["source"]
    return set_source(record, "broken", textwrap.dedent(body) + "\n" + source)


def save(folder, *records, **dump_options):
    """Write records in order of name, and return the folder that holds them."""
    corpus = Path(folder, "corpus")
    corpus.mkdir(exist_ok=True)
    for number, record in enumerate(records):
        (corpus / f"{number:05}.json").write_text(json.dumps(record, **dump_options))
    return corpus


def numbered(records):
    return [{**record, "id": f"FT-{number}"} for number, record in enumerate(records)]


def line_of(path, text):
    """The number of the first line that holds `text`."""
    return next(number for number, line in enumerate(Path(path).read_text().split("\n"), 1) if text in line)
