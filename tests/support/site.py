"""A corpus with something of everything that a site must show."""

import json

from tests.support.records import OURS, misbehaving, published, recorded, save, script, set_source

MARKUP = "</script></title>\"'><img src=x onerror=window.hit=1><!--family-->{{7*7}} ../../x\u202e\ud800\0"


def ours(name):
    return next(record for record in OURS if record["id"] == name)


def forged(record, stage="attempt", **changes):
    """With the first check of the stage changed, in `stdout` too, so that only a run can tell."""
    recording = record["verification"][stage]
    recording["observations"][0] |= changes
    result = {"observations": recording["observations"], "passed": recording["passed"]}
    recording["stdout"] = json.dumps(result) + "\n"
    return record


def forged_to_a_pass(record):
    return forged(
        record, actual=record["verification"]["attempt"]["observations"][0]["expected"], passed=True
    )


def with_markup():
    record = recorded(
        script(f"check({MARKUP!a}, {MARKUP!a}, ['<b>', '</i'])\nprint('''{MARKUP[:-3]}''')"), id="FT-1"
    )
    fields = "title abstract category family evaluation_group contract contract_signature root_cause failure "
    fields += "failed_approach relevance limitations method variant_policy repair"
    record |= dict.fromkeys(fields.split(), MARKUP)
    record["provenance"] = dict.fromkeys(
        ["created_by", "license", "python", "split", "note", "derived_from", "repository", "commit"], MARKUP
    )
    record["member_only"] = {"note": MARKUP, "stages": [MARKUP], "fields": [MARKUP]}
    for section in ("implementations", "verification"):
        record[section][MARKUP] = record[section]["broken"]
    return set_source(record, "attempt", script(f"check({MARKUP!a}, {MARKUP * 2!a}, 0)"))


def with_a_seam():
    record = recorded(script("check('wall', ['####', '#..#', '####'], 0)"), id="FT-2")
    return set_source(record, "broken", script("check('wall', ['####', '#.##', '####'], 0)"))


def varied_corpus(folder):
    sibling = misbehaving("print('other')") | {"id": "FA-1", "title": "Another variant"}
    records = [
        published(),
        published("FA-86501"),
        ours("FX-204"),
        sibling,
        with_markup(),
        with_a_seam(),
        {"id": MARKUP},
    ]
    return save(folder, *records)


def with_odd_values():
    body = """
    check("types", [[1, 2, 3], [4, 5, 6]], [["1", 2, 3], [4, 5, 6]])
    check("rows", ["#.#", ".#."], [list("#.#"), list(".#.")])
    check("late", [*range(900), "left"], [*range(900), "right"])
    check("short", [1, 2], [1, 2, 3])
    check("tuple", (1, 2), [1, 2])
    check("accent", "e\\u0301", "\\u00e9")
    """
    cause = (
        "word " * 80
        + "A foothold by the Caf\u00e9 in Stra\u00dfe 5 isn\u2019t `held`, \u039f\u0394\u039f\u03a3."
    )
    return recorded(script(body), id="FT-10") | {"root_cause": cause, "title": "Odd `values`"}


def troubled_corpus(folder):
    """FA-1 to FA-6 are copies of FA-86501, and each but the last fails in a way of its own."""
    copies = [published("FA-86501") | {"id": f"FA-{number}"} for number in range(1, 7)]
    forged_to_a_pass(copies[0])
    forged(copies[1], passed=True)
    forged_to_a_pass(copies[2])["implementations"]["attempt"]["sha256"] = "0" * 64
    copies[3]["verification"]["broken"]["exit_code"] = 7
    copies[4]["checks"] = "eight"
    copies[5] |= {"family": "another", "title": "A cousin"}
    copies[5]["provenance"] |= {"family": "another", "repository": "javascript:x", "commit": "abc123"}
    resealed = ours("FX-204") | {"title": "Edited after sealing"}
    records = [*copies, published("FA-86501"), published(), ours("FX-210"), resealed, with_odd_values()]
    return save(folder, *records, indent=1)


def audited_corpus(folder):
    """FA-99646 is weak, FT-1 holds, FT-2 has no `solve` to audit, and FA-1 does not verify."""

    def doubling(result):
        checks = "check('two', solve(2), 4)\ncheck('minus', solve(-3), -6)"
        return script(f"def solve(n):\n    return {result}\n{checks}", failing=False)

    held = recorded(doubling("n"), fixed=doubling("n * 2"))
    failed = forged_to_a_pass(published("FA-86501")) | {"id": "FA-1"}
    (folder / "oracles").mkdir()
    (folder / "oracles/FA-99646.py").write_text(
        "def valid(base, span):\n    return len(span) == 2 and span[0] < span[1]\n"
        "def solve(base, span):\n    s, e = span\n    return [s - base, e - base]\n"
    )
    return save(folder, failed, published(), held, recorded(script(), id="FT-2"))
