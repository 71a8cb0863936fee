"""The examples in the README and the manual do what they show, and the links lead somewhere."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from markdown_it import MarkdownIt

from tests.support.records import ROOT
from tests.support.running import environment

PAGES = [
    ROOT / "README.md",
    ROOT / "CHANGELOG.md",
    ROOT / "records/README.md",
    *sorted(ROOT.glob("docs/*.md")),
]
AUTHOR = {f"GIT_{role}_{part}": "test" for role in ("AUTHOR", "COMMITTER") for part in ("NAME", "EMAIL")}
TUTORIAL = ROOT / "docs/authoring.md"  # test_authoring.py runs it, and looks at what it makes
MARK = "next command"


def tokens_of(page):
    return MarkdownIt("commonmark").enable("table").parse(page.read_text("utf-8"))


def steps_of(page):
    """Lines for bash, each with what they must print, or with None if they must only succeed."""
    for block in (token for token in tokens_of(page) if token.type == "fence"):
        if title := re.search(r'title="(.+)"', block.info):
            name = title[1]
            yield (
                f"mkdir -p $(dirname {name}); cat > {name} <<'END OF FILE'\n{block.content}END OF FILE",
                None,
            )
        elif block.info == "sh":
            yield f"set -e\n{block.content}set +e", None
        elif block.info == "console":
            for exchange in re.split(r"^\$ ", block.content, flags=re.M)[1:]:
                yield tuple(re.split(r"(?<!\\)\n", exchange, maxsplit=1))


def tidy(text):
    return "\n".join(line.rstrip() for line in text.strip().splitlines())


@pytest.mark.slow
@pytest.mark.timeout(600)
@pytest.mark.parametrize(
    "page", [page for page in PAGES if any(steps_of(page)) and page != TUTORIAL], ids=lambda page: page.name
)
def test_the_examples_run_as_shown(page, tmp_path):
    shutil.copytree(ROOT / "records", tmp_path / "records")
    steps = list(steps_of(page))
    program = "".join(f"{lines}\necho '{MARK}'\n" for lines, _ in steps)
    env = environment(PATH=f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}", **AUTHOR)
    done = subprocess.run(
        ["bash", "-c", f"exec 2>&1\n{program}"], cwd=tmp_path, env=env, capture_output=True, encoding="utf-8"
    )
    *outputs, rest = done.stdout.split(f"{MARK}\n")
    assert len(outputs) == len(steps), f"{steps[len(outputs)][0]}\n{rest}"
    for (lines, shown), output in zip(steps, outputs, strict=True):
        if shown is not None:
            pattern = ".*".join(map(re.escape, tidy(shown).split("…")))
            assert re.fullmatch(pattern, tidy(output), re.DOTALL), f"$ {lines}\n{output}"


def anchors_of(page):
    tokens = tokens_of(page)
    headings = (tokens[at + 1].content for at, token in enumerate(tokens) if token.type == "heading_open")
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_link_leads_somewhere(page):
    parts = [part for token in tokens_of(page) for part in token.children or ()]
    for link in (part.attrs["href"] for part in parts if part.type == "link_open"):
        name, _, anchor = link.partition("#")
        target = page.parent / name if name else page
        assert "://" in link or (target.exists() and (not anchor or anchor in anchors_of(target))), link


def test_the_readme_lists_every_page():
    listed = set(re.findall(r"docs/([\w-]+\.md)", (ROOT / "README.md").read_text("utf-8")))
    assert listed == {page.name for page in ROOT.glob("docs/*.md")}
