"""`capture` publishes no secret, and leaves nothing behind. Every secret here is made up."""

import base64
import os
import signal
import sys
from pathlib import Path
from urllib.parse import quote

import pytest

from failuremap.capturing.recorder.credentials import Secrets
from tests.support.capturing import RUN, captured, write
from tests.support.running import eventually, fmap, start_fmap

SECRET = "made/up 'välue\\ 4711"
TOKEN = "ghp_" + "a1B2" * 9


@pytest.mark.parametrize(
    "name",
    [
        "API_TOKEN",
        "db_password",
        "PGPASSWORD",
        "AWS_SECRET_ACCESS_KEY",
        "stripeApiKey",
        "MYSQL_PWD",
        "GH_PAT",
    ],
)
def test_a_secret_is_found_however_it_is_spelled(name):
    content = SECRET.encode()
    spellings = [SECRET, f"x{SECRET.upper()}x", repr(SECRET), ascii(SECRET), quote(SECRET), list(SECRET)]
    spellings += [content, list(content), content.hex(), {SECRET: 1}]
    spellings += [base64.b64encode(lead + content) for lead in (b"", b":", b"u:")]
    for value in spellings:
        assert Secrets({name: SECRET}).held_by(value) == f"the value of the environment variable {name}"
        assert Secrets({"GREETING": SECRET}).held_by(value) is None


@pytest.mark.parametrize(
    ("name", "value", "innocent", "telling"),
    [
        ("USE_TOKEN", "1", {"USE_TOKEN": "1"}, None),
        ("AUTH", "true", {"AUTH": "true"}, None),
        ("SECRET", "", "", None),
        ("AUTH", "disabled", "disabled", None),
        ("MAX_TOKENS", "100000", 100000, None),
        ("PWD", "/home/someone", "/home/someone", None),
        ("SSH_AUTH_SOCK", "/run/agent.sock", "/run/agent.sock", None),
        ("GIT_AUTHOR_EMAIL", "me@example.invalid", "me@example.invalid", None),
        ("KEYBOARD", "international", "international", None),
        ("CARD_PIN", "4711", 4711, {"CARD_PIN": "4711"}),
        ("DB_PASS", "hunter2", "hunter22", "is hunter2."),
        ("DATABASE_URL", "db://me:no%2Freal@example.invalid/x", "example.invalid/x", "no/real"),
        ("AUTH_HEADER", "Token " + "wxyz" * 6, "Token", "wxyz" * 6),
    ],
)
def test_a_setting_or_a_short_value_drops_no_innocent_call(name, value, innocent, telling):
    secrets = Secrets({name: value})
    assert secrets.held_by(innocent) is None
    assert telling is None or secrets.held_by(telling).endswith(name)


def test_tokens_are_known_by_their_forms():
    tokens = [TOKEN, "github_pat_" + "A1_" * 9, "AKIA" + "Z" * 16, "xoxb-" + "12-ab" * 4, "hf_" + "q" * 34]
    tokens += ["sk-" + "a1" * 20, "sk-ant-" + "a-" * 20, "sk_live_" + "a" * 24, "glpat-" + "a" * 20]
    tokens += ["-----BEGIN " + "RSA PRIVATE KEY-----", "eyJ" + "a" * 12 + ".eyJ" + "b" * 9 + ".c"]
    assert all(Secrets({}).held_by(f"key={token};") for token in tokens)
    words = [
        "risk-" + "a" * 30,
        "sk-learn-is-a-library-for-learning",
        "ghp_short",
        "a1" * 20,
        "x://me:pass@y",
    ]
    assert Secrets({}).held_by(words) is None


def test_a_call_that_holds_a_secret_is_named_and_left_out(tmp_path):
    program = """
        import os
        def f(value):
            if value == "give": return [{"deep": os.environ["API_TOKEN"]}]
            if value == "raise": raise KeyError("x" * 300 + os.environ["API_TOKEN"])
            if value == "yield": return iter([os.environ["API_TOKEN"].encode()])
            if value == []: value.append(os.environ["API_TOKEN"])
    """
    tests = f"""
        import os
        class Client:
            key = {TOKEN[:9]!r} {TOKEN[9:]!r}
        def test_argument(): f("x" * 300 + os.environ["API_TOKEN"])
        def test_result(): f("give")
        def test_exception():
            try: f("raise")
            except KeyError: pass
        def test_item(): list(f("yield"))
        def test_change(): f([])
        def test_bytes(): f(bytearray(b"x" * 300 + {TOKEN!r}.encode()))
        def test_source(): f(Client())
        def test_environment(): f({{k: v for k, v in os.environ.items() if k.startswith("PLAIN")}})
        def test_set_by_the_test():
            os.environ["LATE_KEY"] = "made-up-later"
            f("made-up-later")
        def test_label():
            os.environ["PYTEST_CURRENT_TEST"] = f"a.py::test_label[{TOKEN}] (call)"
            f(memoryview(b""))
            del os.environ["PYTEST_CURRENT_TEST"]
        def test_innocent(): f(["1", "true", 1, True])
        for name in [name for name in globals() if name.startswith("test")]: globals()[name]()
    """
    write(tmp_path, program, tests)
    plain = {f"PLAIN_{n}": f"value {n}" for n in range(2 * len(os.environ))}
    variables = plain | {"API_TOKEN": "made-up-4711", "USE_AUTH": "true", "HAS_TOKEN": "1"}
    done = fmap("capture", "good.m:f", "-o", "calls", "--", sys.executable, *RUN, cwd=tmp_path, env=variables)
    assert [call["label"] for call in captured(tmp_path)] == ["test_innocent"]
    of_the_variable = ("argument", "result", "exception", "item", "change")
    assert done.stderr.replace("fmap: left out test_", "").splitlines() == [
        *(f"{name}: it holds the value of the environment variable API_TOKEN" for name in of_the_variable),
        "bytes: it holds what looks like a GitHub token",
        "source: the source of Client holds what looks like a GitHub token",
        "environment: it holds a copy of the environment",
        "set_by_the_test: it holds the value of the environment variable LATE_KEY",
        "label[...]: it holds what looks like a GitHub token",
    ]
    assert TOKEN[9:] not in done.stdout + (tmp_path / "calls").read_text()


@pytest.mark.parametrize(
    ("send", "number"),
    [
        (os.kill, signal.SIGKILL),
        (os.killpg, signal.SIGKILL),
        (os.kill, signal.SIGTERM),
        (os.kill, signal.SIGINT),
    ],
)
def test_a_killed_capture_leaves_no_process_and_no_call(tmp_path, monkeypatch, send, number):
    tests = """
        import os, signal, time
        signal.signal(signal.SIGTERM, signal.SIG_IGN)
        f(1)
        if not os.fork():  # a daemon: an orphan in a session of its own
            os.setsid()
            if os.fork(): os._exit(0)
        os.mkdir(f"pid-{os.getpid()}")
        time.sleep(200)
    """
    write(tmp_path, "def f(n): return n", tests)
    (temporary := tmp_path / "temporary").mkdir()
    monkeypatch.setenv("TMPDIR", str(temporary))
    words = ("capture", "good.m:f", "-o", "calls", "--", sys.executable, *RUN)
    with start_fmap(*words, cwd=tmp_path, start_new_session=True) as process:
        eventually(lambda: len(list(tmp_path.glob("pid-*"))) == 2)
        running = [Path("/proc", mark.name[4:]) for mark in tmp_path.glob("pid-*")]
        assert all(map(Path.exists, running)) and list(temporary.glob("*/*.jsonl"))
        send(process.pid, number)
        _, said = process.communicate(timeout=100)  # the keeper holds these pipes until it has done
    assert "Traceback" not in said
    assert not any(map(Path.exists, running))
    assert not list(temporary.iterdir()) and not (tmp_path / "calls").exists()


def test_the_command_has_our_input_and_process_group_and_one_that_is_missing_is_named(tmp_path):
    write(tmp_path, "def f(n): return n", "import os\nf(input()), f(os.getpgrp())")
    fmap("capture", "good.m:f", "-o", "calls", "--", sys.executable, *RUN, cwd=tmp_path, input="typed\n")
    assert [call["gave"] for call in captured(tmp_path)] == ["'typed'", str(os.getpgrp())]
    done = fmap("capture", "good.m:f", "-o", "calls", "--", "./none", cwd=tmp_path)
    assert (done.returncode, done.stderr) == (2, "fmap: cannot run ./none: No such file or directory\n")
