import json
import threading
import zipfile
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.support import pythons
from tests.support.records import numbered, published, save
from tests.support.running import fmap
from tests.support.site import MARKUP, varied_corpus

pytestmark = pytest.mark.install


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    folder = tmp_path_factory.mktemp("site")
    fmap("site", varied_corpus(folder), "-o", folder / "site", "--title", MARKUP[:-3])
    return folder / "site"


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=pythons.program("chromium"))


@pytest.fixture
def visit(browser):
    """Opens a page, and at the end holds it to no error and no request that left the site."""
    contexts, troubles = [], []

    def opened(address, **options):
        contexts.append(browser.new_context(**options))
        page, home = contexts[-1].new_page(), ("file:", "data:", "http://127.0.0.1:")
        page.on("pageerror", troubles.append)
        page.on("console", lambda message: message.type == "error" and troubles.append(message.text))
        page.on("request", lambda request: request.url.startswith(home) or troubles.append(request.url))
        page.goto(address if isinstance(address, str) else address.as_uri())
        return page

    yield opened
    for context in contexts:
        context.close()
    assert troubles == []


def listed(page):
    return page.locator("#list code").all_inner_texts()


def test_search_filter_open_and_go_back_from_disk(site, visit):
    page = visit(site / "index.html")
    assert len(listed(page)) == 7
    page.get_by_label("Search").fill("MIRROR negative")
    assert listed(page) == ["FA-86501"]
    page.get_by_label("Search").fill("")
    page.locator("select[name=family]").select_option(published()["family"])
    assert listed(page) == ["FA-99646", "FA-1"]
    page.locator("select[name=status]").select_option("failed")
    page.get_by_role("link", name="Another variant").click()
    expect(page.locator("main")).to_have_attribute("data-status", "failed")
    assert "other" in page.locator(".beside div", has_text="Observed").inner_text()
    page.get_by_role("link", name="FA-99646").click()
    expect(page.locator("main")).to_have_attribute("data-status", "verified")
    page.go_back()
    page.go_back()
    expect(page.locator("#list code")).to_have_text(["FA-1"])
    page.get_by_role("link", name="Procedural world generation").click()
    expect(page.locator("#list code")).to_have_text(["FX-204"])


def test_the_keyboard_is_enough(site, visit):
    page = visit(site / "index.html")
    for key in ("Tab", "Enter", "Tab", *"bands", *["Tab"] * 4, "Enter"):
        page.keyboard.press(key)
    expect(page).to_have_url((site / "cases/FX-204.html").as_uri())


def test_downloads_from_a_host_verify(site, visit, tmp_path):
    with ThreadingHTTPServer(
        ("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=site.parent)
    ) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        page = visit(f"http://127.0.0.1:{server.server_port}/site/cases/FA-86501.html")
        for name in ("Download the source bundle", "Download the JSON"):
            with page.expect_download() as download:
                page.get_by_role("link", name=name).click()
            download.value.save_as(tmp_path / download.value.suggested_filename)
        server.shutdown()
    record = published("FA-86501")
    assert json.loads((tmp_path / "FA-86501.json").read_bytes()) == record
    assert (
        zipfile.Path(tmp_path / "FA-86501.zip", "FA-86501/broken.py").read_text()
        == record["implementations"]["broken"]["source"]
    )
    command = page.locator("pre", has_text="fmap verify").inner_text().split()
    assert fmap(*command[1:], cwd=tmp_path).returncode == 0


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
    page = visit(site / "cases/FX-204.html")
    marked = [
        figure.locator(".differs").count() for figure in page.locator("#grid-1 + .figures figure").all()
    ]
    assert (marked[0], marked[1] > 0, marked[3]) == (0, True, 0)


def test_a_small_corpus_is_listed_whole_without_javascript(site, visit):
    page = visit(site / "index.html", java_script_enabled=False)
    assert (len(listed(page)), page.get_by_label("Search").is_visible()) == (7, False)


def test_a_larger_corpus_is_shown_a_part_at_a_time(tmp_path, visit):
    fmap("site", save(tmp_path, *numbered([{}] * 520)), "-o", tmp_path / "site")
    page = visit(tmp_path / "site/index.html")
    assert len(listed(page)) == 500
    page.get_by_role("button", name="Show more").click()
    assert (len(listed(page)), page.locator(":focus code").inner_text()) == (520, "FT-500")


@pytest.mark.parametrize("name", ["index", "cases/FX-204", "cases/FT-1"])
def test_a_page_fits_a_phone_in_light_and_dark(site, visit, name):
    backgrounds = set()
    for scheme in ("light", "dark"):
        page = visit(site / f"{name}.html", viewport={"width": 360, "height": 740}, color_scheme=scheme)
        assert page.evaluate("document.documentElement.scrollWidth") == 360
        backgrounds.add(page.evaluate("getComputedStyle(document.body).backgroundColor"))
    assert len(backgrounds) == 2
