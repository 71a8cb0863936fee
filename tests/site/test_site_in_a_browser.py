"""The site as a reader uses it, in Chromium: from disk, and from a host that lets everything be cached."""

import json
import os
import threading
import zipfile
from contextlib import ExitStack, closing, contextmanager
from functools import cache, partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.support import pythons
from tests.support.records import line_of, numbered, published, save
from tests.support.repairs import case
from tests.support.running import fmap
from tests.support.site import (
    MARKUP,
    audited_corpus,
    forged_to_a_pass,
    ours,
    troubled_corpus,
    varied_corpus,
    with_odd_values,
)

pytestmark = pytest.mark.install
PHONE, DESKTOP = {"width": 390, "height": 844}, {"width": 1100, "height": 700}
BACKGROUND = "one => getComputedStyle(one).backgroundColor"
expect.set_options(timeout=30_000)


class Caching(SimpleHTTPRequestHandler):
    def end_headers(self):
        self.send_header("Cache-Control", "max-age=3600")
        super().end_headers()


@contextmanager
def served(folder):
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(Caching, directory=folder.parent)) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}/{folder.name}"
        finally:
            server.shutdown()


@pytest.fixture(params=["disk", "host"])
def reach(request):
    """Gives the address of a site's folder."""
    with ExitStack() as stack:
        yield (
            lambda folder: folder.as_uri() if request.param == "disk" else stack.enter_context(served(folder))
        )


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    folder = tmp_path_factory.mktemp("site")
    fmap("site", varied_corpus(folder), "-o", folder / "site", "--title", MARKUP[:-3])
    return folder / "site"


@pytest.fixture(scope="module")
def troubled(tmp_path_factory):
    folder = tmp_path_factory.mktemp("troubled")
    fmap("site", troubled_corpus(folder), "-o", folder / "site")
    return folder / "site"


@pytest.fixture(scope="module")
def large(tmp_path_factory):
    folder = tmp_path_factory.mktemp("large")
    fmap("site", save(folder, *reversed(numbered([{}] * 520))), "-o", folder / "site")
    return folder / "site"


@pytest.fixture(scope="module")
def tabs():
    """Gives a tab with these options, and its troubles. A new tab is costly, so the tests share them."""
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(
            executable_path=pythons.program("chromium"),
            args=["--disable-gpu", "--disable-software-rasterizer"],
        )

        @cache
        def tab(**options):
            page, troubles = browser.new_page(**options), []
            home = ("file:", "data:", "blob:", "http://127.0.0.1:")
            page.on("pageerror", lambda error: troubles.append(error))
            page.on("console", lambda message: message.type == "error" and troubles.append(message.text))
            page.on("request", lambda request: request.url.startswith(home) or troubles.append(request.url))
            return page, troubles

        tab.playwright = playwright
        yield tab
        browser.close()


@pytest.fixture
def visit(tabs):
    """Opens a page, and at the end holds it to no error and no request that left the site."""
    used = []

    def opened(address, viewport=DESKTOP, **options):
        page, troubles = tabs(**options)
        used.append(troubles)
        page.set_viewport_size(viewport)
        address = address if isinstance(address, str) else address.as_uri()
        if page.url.partition("#")[0] == address.partition("#")[0]:  # or it would not be loaded again
            page.goto("about:blank")
        page.goto(address)
        return page

    yield opened
    assert [troubles.pop() for troubles in used for _ in troubles[:]] == []


def download(page, name, folder):
    with page.expect_download() as started:
        page.get_by_role("link", name=name, exact=True).click()
    started.value.save_as(folder / started.value.suggested_filename)


def address_of(page):
    """`page.url` may not have heard of the latest change yet."""
    return page.evaluate("location.href")


def texts(page, selector):
    return page.locator(selector).all_inner_texts()


def listed(page):
    return texts(page, "#list .id")


def test_search_filter_open_and_go_back_from_disk(site, visit):
    page = visit(site / "index.html")
    assert len(listed(page)) == 7
    page.get_by_label("Search").fill("MIRROR negative")
    assert listed(page) == ["FA-86501"]
    page.get_by_label("Search").fill("")
    page.locator("select[name=family]").select_option(published()["family"])
    assert listed(page) == ["FA-1", "FA-99646"]
    page.locator("select[name=status]").select_option("failed")
    page.get_by_role("link", name="Another variant").click()
    expect(page.locator("main")).to_have_attribute("data-status", "failed")
    assert "other" in page.locator(".beside div", has_text="Observed").inner_text()
    page.get_by_role("link", name="FA-99646").click()
    expect(page.locator("main")).to_have_attribute("data-status", "verified")
    page.go_back()
    page.go_back()
    expect(page.locator("#list .id")).to_have_text(["FA-1"])
    page.get_by_role("link", name="Procedural world generation").click()
    expect(page.locator("#list .id")).to_have_text(["FX-204"])


def test_the_keyboard_is_enough(site, visit):
    page = visit(site / "index.html")
    for key in ("Tab", "Enter", "Tab", *"bands", *["Tab"] * 4, "Enter"):
        page.keyboard.press(key)
    expect(page).to_have_url((site / "cases/FX-204.html").as_uri())


def test_a_reader_downloads_a_case_and_runs_the_commands_on_its_page(troubled, visit, reach, tmp_path):
    page, record = visit(f"{reach(troubled)}/cases/FX-210.html"), ours("FX-210")
    if page.url.startswith("file:"):
        expect(page.locator("a[data-record][href^=blob]")).to_have_count(2)
    for name in ("Download the source bundle", "Download the JSON", "the starting file"):
        download(page, name, tmp_path)
    assert json.loads((tmp_path / "FX-210.json").read_bytes()) == record
    broken = zipfile.Path(tmp_path / "FX-210.zip", "FX-210/broken.py").read_text("utf-8")
    assert broken == record["implementations"]["broken"]["source"]
    assert (tmp_path / "FX-210-solve.py").read_text("utf-8").endswith("    return wall - offset\n")
    verify, grade = (command.split()[1:] for command in texts(page, "#try pre"))
    assert fmap(*verify, cwd=tmp_path).returncode == 0
    tried = fmap(*grade, cwd=tmp_path)
    assert (tried.returncode, "2030-03-12 14:00" in tried.stdout) == (1, True)


def test_a_rebuild_reaches_a_reader_who_has_cached_everything(tmp_path, visit):
    corpus, site = save(tmp_path, published("FA-86501"), published()), tmp_path / "site"
    fmap("site", corpus, "-o", site)
    for path in site.rglob("*"):  # the host tells a change by the second
        os.utime(path, (1e9, 1e9))
    with served(site) as address:
        page = visit(f"{address}/cases/FA-86501.html")
        download(page, "Download the JSON", tmp_path)
        page.get_by_role("link", name="Failure records").click()
        expect(page.locator("#list .badge")).to_have_text(["verified", "verified"])
        (corpus / "00001.json").unlink()
        save(tmp_path, forgery := forged_to_a_pass(published("FA-86501")))
        fmap("site", corpus, "-o", site)
        page.reload()
        assert (listed(page), texts(page, "#list .badge")) == (["FA-86501"], ["failed"])
        page.locator("#list a").click()
        expect(page.locator("main")).to_have_attribute("data-status", "failed")
        download(page, "Download the JSON", tmp_path)
    assert json.loads((tmp_path / "FA-86501.json").read_bytes()) == forgery
    assert len(list(site.glob("assets/cases.*"))) == 1


def test_what_is_disproved_is_marked_where_it_stands(troubled, visit):
    page = visit(troubled / "cases/FA-1.html")
    assert texts(page, "#attempt-check-1 s") == ["[115747491, 56]", "Recorded as passed"]
    assert texts(page, "#attempt-check-1 .disproof") == ["Disproved: observed [263455721, 65]"]
    assert (texts(page, "#change .changes b")[::3], page.locator("td.pass").count()) == (
        ["Mended (0)", "Disproved (1)"],
        3,  # those of broken
    )
    line = line_of(troubled.parent / "corpus/00000.json", '"actual"')
    assert texts(page, ".finding .place")[0] == f"corpus/00000.json:{line}"
    for name, selector, wanted in [
        ("FA-2", "#attempt-check-1 .disproof", "observed the passed flag False"),
        ("FA-3", "#attempt-check-1.unconfirmed", "Recorded as passed; not confirmed"),
        ("FA-3", "#attempt s + .disproof", published("FA-86501")["implementations"]["attempt"]["sha256"]),
        ("FA-4", "#broken s + .disproof", "observed 1"),
        ("FX-204", "#digest + dd s + .disproof", "it now hashes to"),
    ]:
        page.goto((troubled / f"cases/{name}.html").as_uri())
        expect(page.locator(selector)).to_contain_text(wanted)


def test_a_failed_check_always_shows_its_difference(troubled, visit):
    page = visit(troubled / "cases/FX-210.html")
    assert (page.locator(".grid").count(), texts(page, "#broken-check-3 mark")) == (0, ["14"])
    page.goto((troubled / "cases/FT-10.html").as_uri())
    assert [texts(page, f"#broken-check-{number} mark") for number in (3, 4)] == [["left", "right"], [", 3"]]
    assert "e\\u0301" in page.inner_text("#broken-check-6")
    assert texts(page, "#check-1 + .drawn .differs") == ["1", "1"]
    assert texts(page, "#broken-check-2 mark") and "no cells" not in page.inner_text("main")
    assert "equal as JSON" in page.inner_text("#broken-check-5")
    page.locator("#broken-check-3 summary").first.click()
    assert repr([*range(900), "left"]) in page.inner_text("#broken-check-3")


def test_the_repair_and_the_oracle_are_folded_until_a_link_leads_there(troubled, visit, reach):
    page, record = visit(f"{reach(troubled)}/cases/FX-210.html"), ours("FX-210")
    secrets = ["This one rule covers", "return max(start, wall - offset)", "def is_instant"]
    assert [text for text in secrets if text in page.inner_text("main")] == []
    assert not page.locator("#fixed-check-1").is_visible()
    for summary in page.locator(".spoiler > summary").all():
        summary.click()
    assert [text for text in secrets if text not in page.inner_text("main")] == []
    page.locator("#oracle-L5 a").click()
    lines = record["implementations"]["fixed"]["source"].split("\n")
    address = address_of(page)
    for anchor, text in [("oracle-L5", record["oracle"].split("\n")[4]), ("fixed-L26", lines[25])]:
        visit(address.replace("oracle-L5", anchor))
        expect(page.locator(":target")).to_be_in_viewport()
        assert page.locator(":target").text_content() == f"{text}\n"


def test_every_link_within_a_page_has_one_target(site, troubled, visit):
    for path in [
        site / "cases/FT-1.html",
        *troubled.glob("cases/FA-[135].html"),
        troubled / "cases/FX-210.html",
    ]:
        page = visit(path)
        ids = page.eval_on_selector_all("[id]", "all => all.map(one => '#' + one.id)")
        links = page.eval_on_selector_all("a[href^='#']", "all => all.map(one => one.hash)")
        assert (len(ids), set(links) - set(ids)) == (len(set(ids)), set())
    assert {"#check-3", "#attempt", "#broken-L1"} <= set(links)


def test_on_a_phone_the_change_is_on_the_first_screen(troubled, visit):
    page = visit(troubled / "cases/FA-86501.html", viewport=PHONE)
    assert texts(page, "#change mark") == ["-", "abs(", ")", " + 1"]
    for mark in page.locator("#change mark").all():
        expect(mark).to_be_in_viewport(ratio=1)
    shown = fmap("show", "FA-86501").stdout
    changes = texts(page, "#change .changes li")
    assert (len(changes), [line for line in changes if line not in shown]) == (3, [])


def test_relatives_code_in_prose_and_provenance(troubled, visit):
    page = visit(troubled / "cases/FA-86501.html")
    family, group = page.locator("#relatives ul").all()
    assert (texts(family, ".id"), texts(group, "a span")) == (["FA-1", "FA-2", "FA-3", "FA-4"], ["A cousin"])
    group.locator("a").click()
    expect(page.locator(".provenance dd", has_text="javascript:x")).to_be_visible()
    assert ("abc123" in texts(page, ".provenance dd"), page.locator(".provenance a").count()) == (True, 0)
    page.locator("#relatives h3 a").last.click()
    expect(page.locator("#list .id")).to_have_text(["FA-1", "FA-2", "FA-3", "FA-4", "FA-6", "FA-86501"])
    assert page.get_by_label("Evaluation group").input_value() == published("FA-86501")["evaluation_group"]
    page.get_by_role("button", name="Clear the filters").click()
    assert texts(page, "#list span code") == ["values"]
    page.get_by_role("link", name="Odd values").click()
    expect(page.locator("h1 code, #cause code")).to_have_text(["values", "held"])


def test_the_search_finds_what_list_finds(troubled, visit):
    page, odd = visit(troubled / "index.html"), [with_odd_values()["id"]]
    chunks = ["FA-1", "FA-2", "FA-3", "FA-4", "FA-86501"]
    searches = dict.fromkeys(
        ["foothold", "cafe OTHOL", "STRASSE isn't", "\u201c\u03bf\u03b4\u03cc\u03c2\u201d"], odd
    )
    searches |= {'"negative chunks" xorshift': chunks, "foothold\u00a0xorshift": []}
    for words, wanted in searches.items():
        page.get_by_label("Search").fill(words)
        done = fmap("list", troubled.parent / "corpus", "--search", words, "--format", "json")
        assert listed(page) == [item["id"] for item in json.loads(done.stdout)] == wanted


def test_the_address_the_controls_and_the_list_agree(troubled, visit, reach):
    index = f"{reach(troubled)}/index.html"
    page, failed = visit(f"{index}#status=failed"), ["FA-1", "FA-2", "FA-3", "FA-4", "FA-5", "FX-204"]
    for key in ("Tab", "Enter"):
        page.keyboard.press(key)
    expect(page.locator("#cases")).to_be_focused()
    assert (address_of(page), page.input_value("[name=status]"), listed(page)) == (
        f"{index}#status=failed",
        "failed",
        failed,
    )
    page.get_by_role("link", name="(4 failed)").click()
    assert (listed(page), texts(page, "[name=family] option")) == (
        failed[:4],
        ["All", "another", published("FA-86501")["family"]],
    )
    page.select_option("[name=family]", "another")
    page.select_option("[name=category]", ours("FX-204")["category"])
    assert ("family" in address_of(page), listed(page)) == (False, ["FX-204"])
    for _ in range(3):
        page.go_back()
    expect(page.locator("#list .id")).to_have_text(failed)
    assert page.input_value("[name=category]") == ""
    for name, reason in [("category", "unknown"), ("status", "unknown"), ("audit", "without audits")]:
        page.goto(f"{index}#{name}=nonsense")
        expect(page.get_by_role("status")).to_contain_text(reason)
        assert (listed(page), page.input_value(f"[name={name}]")) == ([], "nonsense")
        page.get_by_role("button", name="Clear the filters").click()
        assert (address_of(page), len(listed(page))) == (index, 11)


def test_an_audit_is_on_the_pages_and_in_the_filters(tmp_path, visit):
    options = [audited_corpus(tmp_path), "--oracles", tmp_path / "oracles", "--seed", "5"]
    done = fmap("site", *options, "--audit", "-o", tmp_path / "site")
    assert (done.returncode, "1 weak, 1 held, 1 unknown" in done.stderr) == (1, True)
    page = visit(tmp_path / "site/index.html")
    for status, wanted in {"held": "FT-1", "unknown": "FT-2", "weak": "FA-99646"}.items():
        page.select_option("[name=audit]", status)
        assert listed(page) == [wanted]
    page.locator("#list a").click()
    expect(page.locator(".verdict.audit")).to_contain_text("The checks are weak")
    holes = json.loads(fmap("audit", *options, "--format", "json").stdout)["records"][1]["survivors"]
    assert [hole["call"] for hole in holes] == texts(page, ".hole h3 + p > code:first-child") != []
    assert page.locator(".hole .diff").count() == 0


def test_the_diff_of_a_hole_in_a_published_repair_is_folded(tmp_path, visit):
    stages = {"broken": "def solve(x): return 0", "fixed": "def solve(x): return x + 1"}
    corpus = save(tmp_path, case("FT-1", "check('a', solve(N), N + 1)", **stages))
    fmap("site", corpus, "--audit", "-o", tmp_path / "site")
    holes = json.loads(fmap("audit", corpus, "--format", "json").stdout)["records"][0]["survivors"]
    page = visit(tmp_path / "site/cases/FT-1.html")
    assert not page.locator("#hole-1 .diff").is_visible()
    page.locator("#hole-1 summary").click()
    assert page.inner_text("#hole-1 ins code") in holes[0]["code"]
    wrong, right = (page.locator(f"#hole-1 {tag}").evaluate(BACKGROUND) for tag in ("ins", "del"))
    assert [wrong, right] == [
        page.locator(tone).first.evaluate(BACKGROUND) for tone in ("td.fail", ".verified")
    ]


def test_markup_in_every_field_stays_text(site, visit):
    unescaped = visit("data:text/html," + MARKUP[:-3].replace("src=x", "src=data:,"))
    unescaped.wait_for_function("window.hit")
    pages = [site / "index.html", site / "cases/FT-1.html", *site.glob("cases/entry-*.html")]
    for page in map(partial(visit, bypass_csp=True), pages):
        assert (page.evaluate("window.hit"), page.locator("img, main script").count()) == (None, 0)
        assert "<img src=x onerror=window.hit=1>" in page.locator("main").inner_text()


def test_a_seam_is_marked(site, visit):
    page = visit(site / "cases/FT-2.html")
    assert page.locator(".verdict figure", has_text="Observed").locator(".differs").all_inner_texts() == ["#"]
    page.goto((site / "cases/FX-204.html").as_uri())
    expected, broken, *_ = page.locator("#check-1 + .drawn figure").all()
    assert (expected.locator(".differs").count(), broken.locator(".differs").count() > 0) == (0, True)


def test_a_small_corpus_is_listed_whole_without_javascript(site, visit):
    page = visit(site / "index.html", java_script_enabled=False)
    assert (len(listed(page)), page.get_by_label("Search").is_visible()) == (7, False)


def test_a_large_corpus_is_listed_by_id_in_parts_and_back_returns_to_the_place(large, visit, reach):
    page = visit(f"{reach(large)}/index.html#status=failed")
    assert listed(page) == [f"FT-{number}" for number in range(500)]
    page.get_by_role("button", name="Show more").click()
    assert (len(listed(page)), page.locator(":focus .id").inner_text()) == (520, "FT-500")
    link = page.locator("#list a[href$='FT-519.html']")
    link.click()
    expect(page.locator("main")).to_have_attribute("data-status", "failed")
    page.go_back()
    expect(link).to_be_focused()
    expect(link).to_be_in_viewport()


@pytest.mark.parametrize("name", ["index", "cases/FX-204", "cases/FT-1"])
def test_a_page_fits_a_phone_in_light_and_dark(site, visit, name):
    page, backgrounds = visit(site / f"{name}.html", viewport={"width": 360, "height": 740}), set()
    for scheme in ("dark", "light"):
        page.emulate_media(color_scheme=scheme)
        assert page.evaluate("document.documentElement.scrollWidth") == 360
        backgrounds.add(page.evaluate("getComputedStyle(document.body).backgroundColor"))
    assert len(backgrounds) == 2


@pytest.mark.parametrize("name", ["cases/FA-86501.html", "index.html"])
def test_back_shows_the_verdict_of_a_rebuild(tmp_path, tabs, reach, name):
    corpus, site = save(tmp_path, published("FA-86501"), published()), tmp_path / "site"
    fmap("site", corpus, "-o", site)
    for path in site.rglob("*"):
        os.utime(path, (1e9, 1e9))
    browser = tabs.playwright.chromium.launch(  # as a reader's does, this one keeps pages alive for Back
        executable_path=pythons.program("chromium"), ignore_default_args=["--disable-back-forward-cache"]
    )
    with closing(browser):
        page, address = browser.new_page(), reach(site)
        page.goto(f"{address}/{name}")
        assert texts(page, "main .badge")[0] == "verified"
        page.goto(f"{address}/cases/FA-99646.html")
        fmap("site", save(tmp_path, forged_to_a_pass(published("FA-86501"))), "-o", site)
        page.evaluate("setTimeout(() => history.back())")
        expect(page.locator("main .badge").first).to_have_text("failed")


@pytest.mark.parametrize("viewport", [DESKTOP, {"width": 360, "height": 640}])
def test_the_index_starts_with_the_search_and_finds_a_malformed_record(troubled, visit, viewport):
    page = visit(troubled / "index.html", viewport=viewport)
    expect(page.get_by_label("Search")).to_be_in_viewport(ratio=1)
    page.get_by_label("Search").fill("fa-5")
    expect(page.locator("#list li")).to_be_in_viewport(ratio=1)
    page.locator("#list a").click()
    expect(page.locator(".verdict")).to_contain_text("The record breaks the schema")


@pytest.mark.parametrize("arrives", [True, False])
def test_the_index_can_be_used_while_its_data_is_on_the_way(troubled, tabs, arrives):
    (page, _), held = tabs(locale="en-GB"), []  # a tab of its own, since a failed request is logged
    page.route("**/assets/cases.*", lambda route: held.append(route))
    with served(troubled) as address:
        page.goto(f"{address}/index.html#status=failed", wait_until="commit")
        expect(page.get_by_role("status")).to_contain_text("Loading")
        for key in ("Tab", "Enter", "Tab", *"sealing"):
            page.keyboard.press(key)
        assert address_of(page).endswith("#search=sealing&status=failed")
        if arrives:
            held[0].continue_()
            expect(page.locator("#list .id")).to_have_text(["FX-204"])
        else:
            held[0].abort()
            expect(page.get_by_role("status")).to_contain_text("could not be loaded")
    page.unroute_all()


def test_a_check_has_its_call_its_grids_and_on_a_phone_its_name_in_view(tmp_path, visit):
    fmap("site", "records/FX-202.json", "-o", tmp_path)
    for anchor in ("check-7", "broken-check-7", "attempt-check-10"):
        page = visit(f"{(tmp_path / 'cases/FX-202.html').as_uri()}#{anchor}", viewport=PHONE)
        name, cell = page.locator(f"#check-{anchor.rpartition('-')[2]} th"), page.locator(":target")
        expect(name).to_be_in_viewport(ratio=0.99)
        expect(cell).to_be_in_viewport(ratio=0.99)
    assert name.bounding_box()["y"] + name.bounding_box()["height"] <= cell.bounding_box()["y"]
    assert texts(page, "#check-7 .call code") == ["drawn(solve(frieze(SHORT + LONG), 3), 10)"]
    assert texts(page, "#check-7 + .drawn figcaption b") == ["Expected", "broken", "attempt"]
