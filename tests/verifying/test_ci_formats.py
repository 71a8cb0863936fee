"""JUnit, SARIF and GitHub's formats, each through an outside reader."""

import io
import json
import random
import re
import zipfile
from html.parser import HTMLParser
from urllib.parse import unquote

import junitparser
import pytest
from markdown_it import MarkdownIt
from sarif_pydantic import Sarif

from failuremap.record.digests import CaseDigest
from failuremap.record.findings import Code, Finding, Severity
from failuremap.record.record import Origin
from failuremap.sandbox.options import Environment
from failuremap.verifying.reports.formats import write_report
from failuremap.verifying.reports.sarif import SarifWriter
from failuremap.verifying.rows import Row, Status
from tests.support.git import Checkout
from tests.support.github import commands
from tests.support.records import line_of, numbered, published, recorded, save, script, set_source
from tests.support.running import fmap

FORMATS = ["text", "json", "jsonl", "junit", "sarif", "github"]


def differing(label, name="FT-1"):
    record = recorded(script(f"check({label!a}, 'as recorded', 0)"), id=name)
    return set_source(record, "broken", script(f"check({label!a}, 'as observed', 0)"))


@pytest.fixture
def corpus(tmp_path):
    warned = published("FA-86501")
    warned["verification"]["broken"]["stderr"] = "a warning"
    save(tmp_path, published(), warned, indent=1)
    (tmp_path / "corpus/100% a,b:é.json").write_text(
        json.dumps(differing("the label"), indent=1, sort_keys=True)
    )
    return tmp_path / "corpus"


def line_of_the_difference(corpus):
    text = (corpus / "100% a,b:é.json").read_text()
    return text.count("\n", 0, text.rindex('"actual": "as recorded"')) + 1


def written(corpus, form, *arguments, **options):
    path = corpus.parent / f"report.{form}"
    fmap("verify", corpus, "--format", form, "-o", path, *arguments, **{"cwd": corpus.parent} | options)
    return path


def test_junit_has_a_case_for_every_record(corpus):
    (suite,) = junitparser.JUnitXml.fromfile(str(written(corpus, "junit")))
    good, warned, bad = suite
    assert (suite.tests, suite.failures, suite.errors) == (3, 1, 0)
    assert [(case.name, case.is_passed) for case in suite] == [
        ("FA-99646", True),
        ("FA-86501", True),
        ("FT-1", False),
    ]
    assert (good.system_out, "warning stderr" in warned.system_out) == (None, True)
    (failure,) = bad.result
    assert (type(failure), failure.type, "'the label'" in failure.message) == (
        junitparser.Failure,
        "observation",
        True,
    )
    assert f".json:{line_of_the_difference(corpus)}: " in failure.text


def test_junit_tells_an_error_from_a_failure(tmp_path):
    corpus = save(tmp_path, set_source(published(), "broken", "bytes(900 << 20)"))
    (suite,) = junitparser.JUnitXml.fromfile(
        str(written(corpus, "junit", prefix=["prlimit", f"--as={700 << 20}"]))
    )
    assert (suite.errors, [type(result) for case in suite for result in case.result]) == (
        1,
        [junitparser.Error],
    )


@pytest.mark.parametrize(("arguments", "level"), [([], "warning"), (["--strict"], "error")])
def test_sarif_puts_each_finding_on_its_line(corpus, arguments, level):
    (run,) = Sarif.model_validate_json(written(corpus, "sarif", *arguments).read_bytes()).runs
    places = [result.locations[0].physical_location for result in run.results]
    assert [(item.rule_id, item.level.value) for item in run.results] == [
        ("stderr", level),
        ("observation", "error"),
    ]
    assert [(place.artifact_location.uri, place.region.start_line) for place in places] == [
        ("corpus/00001.json", line_of(corpus / "00001.json", "a warning")),
        ("corpus/100%25%20a%2Cb%3A%C3%A9.json", line_of_the_difference(corpus)),
    ]
    assert "'the label'" in run.results[1].message.text
    assert all(run.tool.driver.rules[item.rule_index].id == item.rule_id for item in run.results)
    assert all(code.meaning and code.remedy for code in Code)


def test_sarif_text_is_no_link_and_no_placeholder(tmp_path):
    log = json.loads(written(save(tmp_path, differing("[here](x) {0}")), "sarif").read_bytes())
    assert r"\[here\](x) {{0}}" in log["runs"][0]["results"][0]["message"]["text"]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("warnings", "errors", "noise", "fewest", "errors_kept"),
    [(26_000, 10, 1, 5_000, 10), (10, 5_010, 1, 5_000, 5_000), (3_000, 500, 3_000, 1_400, 500)],
    ids=["warnings", "errors", "bytes"],
)
def test_sarif_stays_within_what_github_shows_and_gives_errors_room_first(
    warnings, errors, noise, fewest, errors_kept
):
    def row(line, level):
        finding = Finding(Code.SCHEMA, source.randbytes(noise).hex(), severity=level, line=line)
        status = Status.FAILED if level is Severity.ERROR else Status.VERIFIED
        return Row("FT-1", Origin("a.json"), status, CaseDigest.UNCHECKED, (finding,))

    source, stream = random.Random(0), io.StringIO()
    levels = [Severity.WARNING] * warnings + [Severity.ERROR] * errors
    rows = (row(*pair) for pair in enumerate(levels, 1))
    write_report(rows, SarifWriter(stream, Environment("1", "3", "fork", (), 1, True)))
    (run,) = json.loads(stream.getvalue())["runs"]
    results, (notification,) = run["results"], run["invocations"][0]["toolExecutionNotifications"]
    lines = [item["locations"][0]["physicalLocation"]["region"]["startLine"] for item in results]
    assert fewest <= len(results) <= 5_000 and len(stream.getvalue().encode()) < 10**7
    assert (sum(item["level"] == "error" for item in results), lines) == (errors_kept, sorted(lines))
    assert notification["message"]["text"].startswith(f"{len(levels) - len(results)} results were left out")


def on_github(folder, *arguments, **options):
    summary = folder / "summary.md"
    summary.write_text("Earlier text.\n\n")
    env = {"GITHUB_STEP_SUMMARY": str(summary), "GITHUB_WORKSPACE": str(folder)}
    done = fmap("verify", *arguments, "--format", "github", env=env, **options)
    return done.stdout, Page(summary.read_text("utf-8"))


class Page(HTMLParser):
    def __init__(self, markdown):
        super().__init__()
        self.tags, self.text = [], ""
        self.feed(MarkdownIt("commonmark").enable(["table", "strikethrough"]).render(markdown))

    def handle_starttag(self, tag, attrs):
        self.tags.append(tag)

    def handle_data(self, data):
        self.text += data


def test_github_annotates_the_line_with_a_path_from_the_workspace(corpus, tmp_path):
    printed, page = on_github(tmp_path, corpus, cwd=corpus)
    (level, place, message), warning = commands(printed)
    line = str(line_of_the_difference(corpus))
    assert (level, place) == (
        "error",
        {"file": "corpus/100% a,b:é.json", "line": line, "title": "FT-1: observation"},
    )
    assert ("'the label'" in message, warning[0]) == (True, "warning")
    assert page.text.startswith("Earlier text.") and "3 records: 2 verified, 1 failed" in page.text
    assert page.tags.count("tr") == 3 and message in page.text


def test_a_file_is_named_alike_in_an_ascii_locale(corpus):
    env = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    printed = fmap("verify", ".", "--format", "github", cwd=corpus, env=env).stdout
    assert commands(printed)[0][1]["file"] == "100% a,b:é.json"


def test_paths_start_at_the_top_of_a_repository(tmp_path):
    path = Checkout.new(tmp_path / "repo").write("deep/er/line\nbreak.json", b"{")
    ((_, place, _),) = commands(fmap("verify", ".", "--format", "github", cwd=path.parent).stdout)
    log = json.loads(fmap("verify", path, "--format", "sarif").stdout)
    uri = log["runs"][0]["results"][0]["locations"][0]["physicalLocation"]["artifactLocation"]["uri"]
    assert place["file"] == unquote(uri) == "deep/er/line\nbreak.json"


def test_paths_in_a_submodule_start_at_the_top_of_the_checkout(tmp_path):
    inner, outer = Checkout.new(tmp_path / "inner"), Checkout.new(tmp_path / "outer")
    inner.write("bad.json", b"{")
    inner.commit()
    outer.git("-c", "protocol.file.allow=always", "submodule", "add", inner.root, "records/more")
    ((_, place, _),) = commands(outer.fmap("verify", "records", "--format", "github").stdout)
    assert place["file"] == "records/more/bad.json"


def test_a_packed_file_and_standard_input_are_named_in_the_text(tmp_path):
    with zipfile.ZipFile(tmp_path / "all.zip", "w") as archive:
        archive.writestr("in.json", "\n\n{")
    packed, piped = commands(on_github(tmp_path, "all.zip", "-", cwd=tmp_path, input="\n{")[0])
    assert (packed[1]["file"], packed[1]["line"], packed[2].split(": ")[0]) == (
        "all.zip",
        "1",
        "all.zip!in.json:3",
    )
    assert ("file" in piped[1], piped[2].split(": ")[0]) == (False, "-:2")


def test_github_says_how_many_of_500_findings_it_left_out(tmp_path):
    lacking_two = {key: value for key, value in published().items() if key not in ("title", "contract")}
    printed, page = on_github(tmp_path, save(tmp_path, *numbered([lacking_two] * 250)))
    assert [place["title"] for _, place, _ in commands(printed)] == [f"FT-{n}: schema" for n in range(10)]
    assert printed.count("is missing") == 510
    assert "490 of 500 findings were left out" in page.text and "leaves out 300 findings" in page.text


HOSTILE = (
    "%0A\r\n::error::a\n  ::stop-commands::b ##[error]c ##vso[d] \0\x1b[31m\ud800\uffff]]></x>&[/x] "
    "`|` **e** [f](g) <img src=h> @i " + "::warning::wrapped " * 12
)


@pytest.fixture(scope="module")
def hostile(tmp_path_factory):
    folder = tmp_path_factory.mktemp("hostile")
    record = differing(HOSTILE) | {"title": HOSTILE, "category": "::error::j", "root_cause": HOSTILE}
    record["implementations"]["::error::k"] = record["implementations"]["attempt"]
    (folder / "::error::l ##[m].json").write_text(json.dumps(record))
    (folder / "z.json").write_text(json.dumps(published() | {"id": HOSTILE}))
    return folder


def test_the_reader_of_commands_sees_those_in_the_raw_text():
    assert [name for name, _, _ in commands(HOSTILE)] == ["error", "stop-commands"]
    assert commands("a ##[error]b")[0][0] == "error"


@pytest.mark.parametrize(
    "arguments",
    [
        *(["verify", "::error::l ##[m].json", "z.json", "--format", form] for form in FORMATS),
        *(
            [*words, "--format", form]
            for words in (["list", "."], ["show", "FT-1", "--records", "."])
            for form in FORMATS[:2]
        ),
    ],
    ids=lambda arguments: f"{arguments[0]} {arguments[-1]}",
)
def test_no_text_from_a_record_is_a_runners_command(hostile, arguments):
    for env in ({}, {"COLUMNS": "40"}) if arguments[-1] in ("text", "github") else ({},):
        done = fmap(*arguments, cwd=hostile, env=env)
        printed = done.stdout + done.stderr
        assert (
            "error::" in printed
            and "##[" not in printed
            and "##vso[" not in printed
            and "\x1b" not in printed
        )
        ours = [line for line in printed.splitlines() if re.match(r"::(error|warning) file=.*,title=", line)]
        assert len(commands(printed)) == len(ours) and bool(ours) == ("github" in arguments)


def test_hostile_text_survives_as_text(hostile, tmp_path):
    rows = json.loads(fmap("verify", hostile, "--format", "json").stdout)["records"]
    assert rows[1]["id"] == HOSTILE
    (suite,) = junitparser.JUnitXml.fromstring(fmap("verify", hostile, "--format", "junit").stdout.encode())
    assert "##[error]c ##vso[d] \\x00\\x1b[31m\\ud800\\uffff]]></x>&" in next(iter(suite)).result[0].text
    printed, page = on_github(tmp_path, hostile)
    assert set(page.tags) == {"h3", "p", "table", "thead", "tbody", "tr", "th", "td", "code"}
    assert "`|` **e** [f](g) <img src=h> @i" in page.text
    assert any("'%0A\\r\\n::error::a" in message for _, _, message in commands(printed))
