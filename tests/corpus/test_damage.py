"""Properties of reading: sound input loses nothing, and damaged input always gets a finding."""

import gzip
import io
import json
import zipfile

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import failuremap
from failuremap import Record
from failuremap.corpus.splitting import Splitter
from failuremap.record.record import Origin
from tests.support.records import numbered, published
from tests.support.values import JSON_VALUES

RECORDS = numbered([published()] * 2)
TEXTS = [
    json.dumps(RECORDS[0]).encode(),
    json.dumps(RECORDS[0], indent=2).encode(),
    json.dumps(RECORDS, indent=1).encode(),
    "\n".join(map(json.dumps, RECORDS)).encode(),
]
SCRAPS = st.sampled_from(
    [b"", *(bytes([c]) for c in b'{}[]",:\\\n\0\xff'), b"\xef\xbb\xbf", b"NaN", b"[" * 2000]
)


@st.composite
def damaged(draw, sound):
    content = draw(st.sampled_from(sound))
    for _ in range(draw(st.integers(1, 3))):
        start = draw(st.integers(0, len(content)) | st.integers(max(0, len(content) - 150), len(content)))
        length = draw(st.sampled_from([0, 1, 2, 50, len(content)]))
        content = content[:start] + draw(SCRAPS | st.binary(max_size=3)) + content[start + length :]
    return content


def load(folder, content):
    (folder / "damaged").write_bytes(content)
    try:
        return list(failuremap.load(folder / "damaged"))
    except failuremap.InputError:
        return []


def values_in(content):
    """What the standard parser finds in the text, or None if it is not a run of JSON values."""
    values = []
    try:
        text = content.decode(json.detect_encoding(content), "surrogatepass")
        while text := text.lstrip(" \t\r\n\ufeff"):
            value, end = json.JSONDecoder().raw_decode(text)
            values += value if isinstance(value, list) else [value]
            text = text[end:]
    except (ValueError, RecursionError):
        return None
    return values


@settings(max_examples=300)
@given(content=damaged(TEXTS))
def test_damaged_text_gets_a_finding_unless_it_is_still_records(tmp_path, content):
    entries = load(tmp_path, content)
    lines = content.count(b"\n") + 1
    rejected = [entry for entry in entries if not isinstance(entry, Record)]
    assert all(entry.findings and 1 <= entry.findings[0].line <= lines for entry in rejected)
    if not rejected:
        assert json.dumps([entry.data for entry in entries]) == json.dumps(values_in(content))


def zipped(content):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w") as archive:
        archive.writestr(zipfile.ZipInfo("a.jsonl"), content, zipfile.ZIP_DEFLATED)
    return buffer.getvalue()


@pytest.mark.slow
@settings(max_examples=300)
@given(content=damaged([gzip.compress(TEXTS[3], mtime=0), zipped(TEXTS[3])]))
def test_a_damaged_archive_gets_a_finding_unless_its_records_are_whole(tmp_path, content):
    entries = load(tmp_path, content)
    if entries and all(isinstance(entry, Record) for entry in entries):
        assert [entry.data for entry in entries] == RECORDS


def nested(value, levels):
    return nested([value], levels - 1) if levels else value


OBJECTS = st.dictionaries(
    st.text('\\"{}[]\né', max_size=4), st.builds(nested, JSON_VALUES, st.integers(0, 12))
)


@given(st.lists(OBJECTS, max_size=4), st.sampled_from([None, 0, 2]), st.integers(1, 40))
def test_an_array_splits_the_same_wherever_its_chunks_end(objects, indent, size):
    content = json.dumps(objects, indent=indent, ensure_ascii=False).encode()
    chunks = (content[start : start + size] for start in range(0, len(content), size))
    pieces = list(Splitter(chunks, Origin("a")).pieces())
    assert json.dumps([json.loads(piece.raw) for piece in pieces]) == json.dumps(objects)
    lines = content.decode().split("\n")
    assert all(lines[piece.origin.line - 1][piece.origin.column - 1] == "{" for piece in pieces)
