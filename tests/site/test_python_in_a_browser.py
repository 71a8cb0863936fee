"""Verifying a case and trying a repair in Chromium, under the real Pyodide, which FMAP_PYODIDE names.

Starting Python is costly, so the tests share a few pages.
"""

import json
import os
import re
import shutil
import textwrap
import threading
from functools import cache, partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest
from playwright.sync_api import expect, sync_playwright

from failuremap.site.browser.pyodide_release import DISTRIBUTION, FILES, VERSION
from tests.support import pythons
from tests.support.records import ROOT, recorded, save, script, set_source
from tests.support.repairs import case
from tests.support.running import fmap
from tests.support.site import MARKUP, forged, ours

pytestmark = pytest.mark.install
PATIENCE = 240_000
BROKEN = "def solve(items):\n    return items // PER_PAGE\n"
RIGHT = "def solve(items):\n    return -(-items // PER_PAGE)\n"
CHECKS = """
class Count(int):
    pass
def caught(items):
    try:
        return solve(items)
    except ValueError:
        return "refused"
check("one over", solve(10 * N + 1), N + 1)
check("full", caught(Count(10 * N)), N)
"""
RECENT = """\
class Recent:
    def __init__(self, size):
        self._size, self._items = size, []

    def add(self, item):
        if item not in self._items:
            self._items = [*self._items, item][-self._size :]

    def items(self):
        return list(self._items)
"""
# What a script can try at once. `SERVER` is the test's own.
ACTS = {
    "network": "r = js.XMLHttpRequest.new(); r.open('GET', SERVER + '/hit/request', False); r.send()",
    "page": "js.document.title = 'taken'",
    "parent": "js.parent.document.title",
    "drafts": "js.localStorage.setItem('taken', 'yes')",
    "cookies": "js.document.cookie = 'taken=yes'",
    "database": "js.indexedDB.open('taken')",
}
# What it could try with the JavaScript of its worker, were it to get the event loop turning.
LATER_ACTS = """async (server) => {
  const settled = (target, ...good) => new Promise((resolve, reject) => {
    for (const name of good) target.addEventListener(name, resolve);
    target.onerror = reject;
  });
  const nested = `fetch("${server}/hit/nested").then(() => postMessage(1), () => reportError(0))`;
  const acts = {
    // The browser's own: while a worker starts, `self.fetch` only hands the engine its files.
    fetch: () => WorkerGlobalScope.prototype.fetch.call(self, `${server}/hit/fetch`, { mode: "no-cors" }),
    import: () => import(`${server}/hit/import`),
    font: () => new FontFace("a", `url(${server}/hit/font)`).load(),
    events: () => settled(new EventSource(`${server}/hit/events`), "open"),
    socket: () => settled(new WebSocket(`${server.replace("http", "ws")}/hit/socket`), "open"),
    nested: () => settled(new Worker(`data:text/javascript,${encodeURIComponent(nested)}`), "message"),
    database: () => settled(indexedDB.open("taken"), "success"),
    caches: () => caches.open("taken"),
    files: () => navigator.storage.getDirectory(),
  };
  const done = [];
  for (const [name, act] of Object.entries(acts)) {
    try { await act(); done.push(name); } catch {}
  }
  return done;
}"""


def acting(server):
    """Python that leaves in `done` the names of the acts that succeed."""
    return textwrap.dedent(f"""
        import sys
        done, SERVER = [], {server!r}
        for name, act in {ACTS!r}.items() if sys.platform == "emscripten" else ():
            import js
            try:
                exec(act)
                done.append(name)
            except Exception:
                pass
    """)


class Host(SimpleHTTPRequestHandler):
    def do_GET(self):
        self.server.asked.append(self.path)
        if not self.path.startswith("/hit/"):
            return super().do_GET()
        self.send_response(200)
        self.send_header("Access-Control-Allow-Origin", "*")
        self.send_header("Content-Type", "text/javascript")
        return self.end_headers()

    def log_message(self, *_):
        pass


@pytest.fixture(scope="module")
def engine():
    return Path(os.environ.get("FMAP_PYODIDE") or pythons.lacking(f"Pyodide {VERSION} in FMAP_PYODIDE"))


@pytest.fixture(scope="module")
def host(tmp_path_factory, engine):
    """Serves `own/`, a site that holds the engine, `default/`, which does not, and the bare `engine/`."""
    folder = tmp_path_factory.mktemp("host")
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(Host, directory=folder)) as server:
        server.asked, server.folder, server.address = [], folder, f"http://127.0.0.1:{server.server_port}"
        pages = case("FT-1", CHECKS, before="PER_PAGE = 10", broken=BROKEN, fixed=f"{RIGHT}# hush")
        hostile = recorded(script(acting(server.address) + "check('done', done, [])"), id="FT-2")
        hostile = forged(json.loads(json.dumps(hostile)), "attempt", actual=["forged"], passed=False)
        set_source(hostile, "fixed", script(failing=False))["implementations"]["fixed"]["source"] += "#"
        hostile["verification"]["fixed"] = pages["verification"]["fixed"]
        uses = "it = Recent(3)\nfor item in 'aba':\n    it.add(item)\ncheck('again', it.items(), ['b', 'a'])"
        recent = case(
            "FT-3",
            uses,
            broken=RECENT,
            fixed=RECENT.replace("item not in self._items", "True").replace(
                "*self._items", "*(i for i in self._items if i != item)"
            ),
            targets=["Recent"],
        )
        corpus = save(folder, pages, hostile, recent | {"member_only": {"stages": ["fixed"]}}, ours("FX-210"))
        shutil.copy(ROOT / "tests/samples/mined-1/FM-408278311144.json", corpus)
        fmap("site", corpus, "-o", folder / "own", "--pyodide", engine)
        fmap("site", "records/FX-210.json", "-o", folder / "default")
        shutil.copytree(engine, folder / "engine")
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        options = ["--disable-gpu", "--disable-software-rasterizer"]
        yield playwright.chromium.launch(executable_path=pythons.program("chromium"), args=options)


@pytest.fixture
def new_page(browser):
    with browser.new_context() as context:
        context.set_default_timeout(PATIENCE)
        yield context.new_page()


@pytest.fixture(scope="module")
def shared(browser, host):
    @cache
    def page_of(name):
        page = browser.new_page()
        page.set_default_timeout(PATIENCE)
        page.goto(f"{host.address}/own/cases/{name}.html")
        return page

    return page_of


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def outcome(page, section):
    element = page.locator(f"#{section} [role=status][data-result]")
    return element.get_attribute("data-result"), element.inner_text()


def verify(page):
    press(page, "Verify in this browser")
    return outcome(page, "verify")


def begin(page, code):
    page.get_by_label("Your repair").fill(textwrap.dedent(code).lstrip("\n"))
    press(page, "Run my repair")


def tried(page, code):
    begin(page, code)
    return outcome(page, "practice")


def rows(page, section):
    """The text of each cell of the tables that are unfolded."""
    found = page.locator(f"#{section} details[open] tbody tr:not(.more)").all()
    return [[" ".join(text.split()) for text in row.locator("th, td").all_inner_texts()] for row in found]


def hits(host):
    return {path.removeprefix("/hit/") for path in host.asked if path.startswith("/hit/")}


def test_a_case_verifies_and_its_repair_stays_folded(shared, host):
    page = shared("FT-1")
    assert [path for path in host.asked if re.search("pyodide|stdlib|parts|disk", path)] == []
    requests = []
    page.on("request", lambda request: requests.append(request.url))
    result, text = verify(page)
    assert (result, text.count("as recorded"), "hush" in page.inner_text("main")) == ("verified", 4, False)
    assert rows(page, "verify")[0] == ["one over", "1 The check fails", "1 The check fails The same"]
    assert page.locator("#verify table").count() == 2 and page.locator(".spoiler[open]").count() == 0
    assert requests and all(url.startswith((host.address, "blob:", "data:")) for url in requests)


def test_the_broken_code_fails_with_each_call_and_a_repair_must_pass_every_variant(shared):
    page = shared("FT-1")
    assert page.get_by_label("Your repair").input_value() == BROKEN
    assert tried(page, BROKEN)[0] == "failed"
    assert rows(page, "practice") == [
        ["one over solve(11)", "2", "1 Failed"],
        ["full solve(10)", "1", "1 Passed"],
    ]
    result, text = tried(page, "def solve(items):\n    return {11: 2, 10: 1}.get(items)")
    assert (result, "In variant 2" in text, rows(page, "practice")[0][:2]) == (
        "failed",
        True,
        ["one over solve(21)", "3"],
    )
    result, text = tried(page, RIGHT)
    assert (result, "each of 5 variants" in text) == ("passed", True)


@pytest.mark.parametrize(
    ("code", "wanted"),
    [
        ("\n\ndef solve(items)\n    pass", ["syntax error on line 1", "def solve(items)\n"]),
        ("def other(): pass", ["does not define solve"]),
        (
            "print('loading')\ndef inner(x):\n    return x / 0\n"
            "def solve(items):\n    print('got', items)\n    return inner(items)",
            [
                "loading",
                "got 11",
                "line 6, in solve",
                "line 3, in inner\n    return x / 0",
                "ZeroDivisionError",
                "Not reached",
            ],
        ),
        (
            "def solve(items):\n    if items % 10:\n        return 0\n    raise ValueError('mine')",
            ["line 4, in solve", "ValueError: mine", "'refused'"],
        ),
        ("def solve(items):\n    return {items}", ["not JSON serializable", "{11}"]),
        ("def solve(items):\n    return solve(items)", ["RecursionError", "again and again"]),
        ("def solve(items):\n    return bytes(3 << 29)", ["MemoryError"]),
        ("import os\ndef solve(items):\n    os._exit(0)", ["only 0 of 2 checks were made"]),
        (
            "import os\ndef solve(items):\n    while True: os.write(1, bytes(99999))",
            ["printed more than 4 MiB"],
        ),
        (
            f"def solve(items):\n    print({MARKUP!a})\n    return {MARKUP!a}",
            ["<img src=x onerror=window.hit=1>", "\\u202e"],
        ),
    ],
    ids=[
        "syntax",
        "no target",
        "uncaught",
        "caught",
        "a set",
        "recursion",
        "memory",
        "exit",
        "output",
        "markup",
    ],
)
def test_a_faulty_repair_is_told_in_the_readers_own_lines(shared, code, wanted):
    result, text = tried(page := shared("FT-1"), code)
    assert (result, [part for part in wanted if part not in text]) == ("failed", []), text
    assert page.locator("main img").count() == 0


def test_a_repair_may_name_the_class_of_an_argument(shared):
    code = "def solve(items):\n    return items // 10 + (not isinstance(items, Count))"
    assert tried(shared("FT-1"), code)[0] == "passed"


def test_nothing_of_one_run_reaches_the_next(shared):
    leaves_traces = """
        import builtins, json, os, random, js
        print("found", *(hasattr(item, "trace") for item in (builtins, json, js)), os.path.exists("/trace"))
        builtins.trace = json.trace = js.trace = 1
        open("/trace", "w").close()
        print("drew", random.random())
    """
    page, seen = shared("FT-1"), []
    for _ in range(2):
        assert tried(page, textwrap.dedent(leaves_traces) + RIGHT)[0] == "passed"
        seen.append(page.locator("#practice .said pre").all_text_contents())
    assert all(texts[0].startswith("found False False False False") for texts in seen)
    assert seen[0][0] != seen[1][0]


def test_asyncio_and_timers_work_as_in_plain_python(shared):
    code = """
        import asyncio, signal
        def ring(*_):
            raise TimeoutError
        async def pages(items):
            await asyncio.gather(asyncio.sleep(0.001), asyncio.sleep(0))
            return -(-items // 10)
        def solve(items):
            signal.signal(signal.SIGALRM, ring)
            try:
                signal.setitimer(signal.ITIMER_REAL, 0.01)
                while True: pass
            except TimeoutError:
                return asyncio.run(pages(items))
    """
    result, text = tried(shared("FT-1"), code)
    assert result == "passed", text


def test_a_hang_is_ended_by_the_stop_button_or_by_the_clock_and_the_page_goes_on(shared):
    page, hang = shared("FT-1"), "def solve(items):\n    while True: pass\n"
    result, text = tried(page, hang)
    assert (result, "did not finish within 10 s" in text, "line 2, in solve" in text) == (
        "failed",
        True,
        True,
    )
    deaf = (
        f"import signal\nsignal.signal(10, signal.SIG_IGN)\nprint('deaf')\n{hang}"  # to the run's own timer
    )
    result, text = tried(page, deaf)
    assert (result, "did not finish within 10 s" in text, "deaf" in text) == ("failed", True, False)
    with page.expect_console_message(lambda message: message.text == "hanging"):
        begin(page, f"import js\njs.console.log('hanging')\n{deaf}")
    before = set(page.workers)
    page.get_by_label("Your repair").fill("# The page still answers.")
    assert page.locator("#practice [data-result]").count() == 0
    with page.expect_event("worker"):  # the spare that takes its place
        press(page, "Stop")
    assert outcome(page, "practice") == ("error", "Stopped.")
    expect(page.get_by_role("button", name="Run my repair")).to_be_focused()
    while before <= set(page.workers):  # until the worker itself has gone
        page.wait_for_timeout(50)
    assert tried(page, RIGHT)[0] == "passed"


def test_a_script_gets_no_network_no_page_and_no_storage(shared, host, new_page):
    new_page.goto(f"{host.address}/engine/")
    unguarded = """async (code) => {
      const pyodide = await (await import("./pyodide.mjs")).loadPyodide();
      return pyodide.runPython(code + "\\n' '.join(done)");
    }"""
    assert new_page.evaluate(unguarded, acting(host.address)).split() == list(ACTS)
    with new_page.expect_worker() as started:
        new_page.evaluate("window.kept = new Worker(URL.createObjectURL(new Blob([''])))")
    assert {"database", "caches", "files"} <= set(started.value.evaluate(LATER_ACTS, host.address))
    assert hits(host) == {"request", "fetch", "import", "font", "events", "socket", "nested"}
    host.asked.clear()

    page, workers = shared("FT-2"), []
    page.on("worker", lambda worker: workers.append(worker))
    verify(page)
    assert rows(page, "verify")[0] == ["done", "[] The check passes", "[] The check passes The same"]
    result, text = tried(other := shared("FT-1"), f"{acting(host.address)}print('did', done)\n{RIGHT}")
    assert (result, "did []" in text) == ("passed", True)
    while len(workers) <= 3:  # those of the judge and of two stages, and then a spare that waits for a job
        page.wait_for_timeout(50)
    assert workers[-1].evaluate(LATER_ACTS, host.address) == []
    assert (hits(host), other.context.cookies(), other.evaluate("localStorage.taken")) == (set(), [], None)


def test_a_forged_recording_and_a_changed_source_differ(shared):
    result, text = verify(page := shared("FT-2"))
    assert (result, "confirm a record but not refute one" in text) == ("differs", True)
    assert (
        "attempt did not run as recorded" in text and "does not match its digest, so it was not run" in text
    )
    assert ["done", "['forged'] The check fails", "[] The check passes Differs"] in rows(page, "verify")
    assert page.get_by_label("Your repair").count() == 0


def test_a_class_is_mended_by_one_method_and_its_withheld_stage_is_not_run(host, new_page):
    new_page.goto(f"{host.address}/own/cases/FT-3.html")
    assert new_page.get_by_label("Your repair").input_value() == RECENT
    result, text = tried(new_page, RECENT.replace("list(self._items)", "list(self._item)"))
    assert (result, "line 10, in Recent.items" in text) == ("failed", True)
    assert rows(new_page, "practice")[0][0] == (
        "again Recent(3) Recent.add('a') Recent.add('b') Recent.add('a') Recent.items()"
    )
    method = "def add(self, item):\n    self._items = [*(old for old in self._items if old != item), item]\n"
    assert "line 2, in Recent.add" in tried(new_page, method.replace(", item]", ", items]"))[1]
    assert tried(new_page, method)[0] == "passed"
    result, text = verify(new_page)
    assert (result, "both stages" in text, "fixed" in text) == ("verified", True, False)


def test_a_mined_case_works_from_disk(host, new_page):
    new_page.goto((host.folder / "own/cases/FM-408278311144.html").as_uri())
    assert verify(new_page)[0] == "verified"
    start = new_page.get_by_label("Your repair").input_value()
    assert (tried(new_page, start)[0], rows(new_page, "practice")) == (
        "failed",
        [["test_half half(7)", "'gives 3'", "'gives 3.5' Failed"]],
    )
    result, text = tried(new_page, start.replace("return n / 2", "print('halving', n)\n    return n / 0"))
    assert (result, "halving 7" in text, "line 4, in half" in text) == ("failed", True, True)
    assert tried(new_page, start.replace("n / 2", "n // 2"))[0] == "passed"


def test_by_default_the_pinned_release_is_downloaded_and_held_to_its_digests(host, engine, new_page):
    page, held = new_page, []
    page.context.route(re.compile("^https:"), lambda route: held.append(route))
    page.goto(f"{host.address}/default/cases/FX-210.html")
    for button in page.locator("button.start").all():
        expect(button).to_contain_text(f"Downloads Pyodide {VERSION} (13.4 MB) from cdn.jsdelivr.net")
    assert held == []

    def pressed():
        """The requests that it makes, by the names of their files."""
        held.clear()
        press(page, "Verify in this browser")
        while len(held) < len(FILES):
            page.wait_for_timeout(20)
        return {route.request.url.removeprefix(DISTRIBUTION): route for route in held}

    def answer(route, name, change=bytes):
        route.fulfill(body=change((engine / name).read_bytes()), headers={"Access-Control-Allow-Origin": "*"})

    for route in pressed().values():
        route.abort()
    result, text = outcome(page, "verify")
    assert (result, "could not be downloaded" in text, "fmap verify FX-210.json" in text) == (
        "error",
        True,
        True,
    )
    answer(pressed()["pyodide.mjs"], "pyodide.mjs", lambda content: content.replace(b"var Q", b"let Q", 1))
    result, text = outcome(page, "verify")
    assert (result, "pyodide.mjs does not match its digest" in text, page.workers) == ("error", True, [])
    routes = pressed()
    answer(routes.pop("pyodide.asm.wasm"), "pyodide.asm.wasm")
    expect(page.locator("#verify progress")).to_have_attribute(
        "value", re.compile(r"0\.71"), timeout=PATIENCE
    )
    expect(page.get_by_role("progressbar")).to_be_visible()
    for name, route in routes.items():
        answer(route, name)
    result, text = outcome(page, "verify")
    assert (result, "The case digest matches too" in text) == ("verified", True)


def test_a_browser_that_cannot_run_it_is_given_the_command(host, new_page, browser):
    new_page.add_init_script("delete window.WebAssembly")
    new_page.goto(address := f"{host.address}/own/cases/FT-1.html")
    result, text = tried(new_page, RIGHT)
    assert (result, "lacks WebAssembly" in text, "fmap try FT-1.json" in text) == ("error", True, True)
    with browser.new_context(java_script_enabled=False) as context:
        (page := context.new_page()).goto(address)
        assert ("needs JavaScript" in page.inner_text("#verify"), page.get_by_role("button").count()) == (
            True,
            0,
        )


def test_the_editor_works_by_keyboard_and_keeps_a_draft_for_each_case(host, new_page):
    page, editor = new_page, new_page.get_by_label("Your repair")
    page.goto(f"{host.address}/own/cases/FT-1.html")
    editor.fill("")
    page.keyboard.type("if a:\nb\nc")
    for key in ("Control+[", "Enter", "d", "Control+]", "Control+]", "Control+z"):
        page.keyboard.press(key)
    draft = "if a:\n    b\nc\n    d"
    assert (editor.input_value(), page.inner_text(".numbers").split()) == (draft, ["1", "2", "3", "4"])
    page.keyboard.press("Tab")
    expect(page.get_by_role("button", name="Run my repair")).to_be_focused()
    page.goto(f"{host.address}/own/cases/FT-3.html")
    assert editor.input_value() == RECENT
    page.goto(f"{host.address}/own/cases/FT-1.html")
    page.reload()
    assert editor.input_value() == draft
    press(page, "Start again")
    page.reload()
    assert editor.input_value() == BROKEN


def test_the_results_fit_a_phone(shared):
    page = shared("FT-1")
    page.set_viewport_size({"width": 360, "height": 740})
    tried(page, f"def solve(items):\n    print('{'x' * 300}')\n    return list(range(500))")
    assert page.evaluate("document.documentElement.scrollWidth") == 360


def test_a_rebuild_without_the_engine_removes_it(host, tmp_path):
    site = shutil.copytree(host.folder / "own", tmp_path / "site")
    assert len(list(site.glob("assets/*.wasm"))) == 1
    assert fmap("site", "records/FX-210.json", "-o", site).returncode == 0
    assert sorted(os.listdir(site / "assets")) == sorted(os.listdir(host.folder / "default/assets"))
