"""A corpus with something of everything that a site must show."""

from tests.support.records import OURS, misbehaving, published, recorded, save, script, set_source

MARKUP = "</script></title>\"'><img src=x onerror=window.hit=1><!--family-->{{7*7}} ../../x\u202e\ud800\0"


def with_markup():
    record = recorded(
        script(f"check({MARKUP!a}, {MARKUP!a}, ['<b>', '</i'])\nprint('''{MARKUP[:-3]}''')"), id="FT-1"
    )
    fields = "title abstract category family evaluation_group contract contract_signature root_cause failure "
    fields += "failed_approach relevance limitations method variant_policy repair"
    record |= dict.fromkeys(fields.split(), MARKUP)
    record["provenance"] = dict.fromkeys(
        ["created_by", "license", "python", "split", "note", "derived_from"], MARKUP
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
    ours = next(record for record in OURS if record["id"] == "FX-204")
    records = [
        published(),
        published("FA-86501"),
        ours,
        sibling,
        with_markup(),
        with_a_seam(),
        {"id": MARKUP},
    ]
    return save(folder, *records)
