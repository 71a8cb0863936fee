"""Records whose checks and `solve` have a global in common, and records that give the library's rarer values.

Each has what stands before solve; the checks; fixed; and other repairs, right and wrong.
"""

GLOBALS = {
    "a setting that the script changes and restores": (
        "SETTINGS = {'step': 1, 'marks': []}",
        "check('a', solve(N), N + 1)\nSETTINGS['step'] = 5; SETTINGS['marks'].append(2)\n"
        "check('b', solve(N), N + 7)\nSETTINGS.update(step=1, marks=[])\ncheck('c', solve(N), N + 1)",
        "def solve(x): return x + SETTINGS['step'] + sum(SETTINGS['marks'])",
        "SETTINGS = {'step': 1, 'marks': [], 'own': 0}\n"
        "def solve(x, held=None): return x + SETTINGS['step'] + sum(SETTINGS['marks']) + SETTINGS['own']",
        "def solve(x, held=SETTINGS): return x + held['step'] + sum(held['marks'])",
        "def solve(x, step=SETTINGS['step']): return x + step",
    ),
    "a global and a helper that are bound again, under a generator": (
        "STEP = 1\ndef start(): return 0",
        "g = solve(); got = [next(g)]\nSTEP = N + 1\ngot.append(next(g))\nstart = lambda: 10\n"
        "check('a', [*got, next(solve())], [1, N + 1, N + 11])",
        "def solve():\n    while True: yield start() + STEP",
        "def solve():\n    step = STEP\n    while True: yield start() + step",
    ),
    "the attributes of a class and of an instance": (
        "import threading\nclass Shop:\n    tax = 0\n"
        "    def __init__(self): self.fee, self.lock = 0, threading.Lock()\nSHOP = Shop()\n"
        "def charge(fee): SHOP.fee = fee",
        "check('a', solve(N), N)\nShop.tax = 2\ncheck('b', solve(N), N + 2)\ncharge(3)\n"
        "check('c', solve(N), N + 5)",
        "def solve(x):\n    with SHOP.lock: return x + Shop.tax + SHOP.fee",
        "def solve(x): return x + SHOP.fee",
    ),
    "globals that solve changes and the script reads": (
        "TOTAL = 0\nSEEN = []\nclass Till: rung = 0",
        "solve(N); solve(2)\ncheck('a', [TOTAL, SEEN[:], Till.rung], [N + 2, [N, 2], 2])\n"
        "SEEN.clear(); TOTAL = 0; solve(3)\ncheck('b', [TOTAL, SEEN], [3, [3]])",
        "def solve(x):\n    global TOTAL\n    TOTAL += x; SEEN.append(x); Till.rung += 1",
        "def solve(x):\n    global TOTAL, SEEN\n    SEEN = [*SEEN, x]; TOTAL = sum(SEEN); Till.rung += 1",
        "def solve(x): SEEN.append(x)",
    ),
    "the library's own state": (
        "import decimal, os, random",
        "solve(); random.seed(N); os.environ['UNIT'] = 'g'; decimal.getcontext().prec = 2\n"
        "own = random.Random(N)\n"
        "check('a', [solve(), solve()], [[own.random(), 'g', '0.33'] for _ in 'ab'])",
        "def solve(): return [random.random(), os.getenv('UNIT'), str(decimal.Decimal(1) / 3)]",
    ),
}

VALUES = {
    "the library's lookalikes of plain values": (
        "",
        "check('a', solve() == [[1], 'a', {1: 2}, {1: 2}, {1}, b'ab', 200, (1, 2)], True)",
        "def solve(): return [[1], 'a', {1: 2}, {1: 2}, {1}, b'ab', 200, (1, 2)]",
        "import collections as c, http, os\nclass Rows(c.UserList): pass\n"
        "class Table(c.abc.Mapping):\n    __getitem__, __len__ = lambda *_: 2, lambda _: 1\n"
        "    def __iter__(self): yield 1\n"
        "def solve(): return [Rows([1]), c.UserString('a'), c.UserDict({1: 2}), Table(), Table().keys(),\n"
        "    memoryview(b'ab'), http.HTTPStatus.OK, os.terminal_size((1, 2))]",
    ),
    "the library's values with fields": (
        "import collections, datetime, re, time, urllib.parse",
        "m, t, u, w, p = solve()\n"
        "check('a', [m.group(1), t.tm_year, u.hostname, w.week, p.x], ['b', 1970, 'a', 2, 1])",
        "def solve(): return (re.search('a(b)', 'cab'), time.gmtime(0), urllib.parse.urlsplit('//A:1'),\n"
        "    datetime.date(2024, 1, 8).isocalendar(), collections.namedtuple('P', 'x')(1))",
    ),
    "the value of a member": (
        "import enum\nclass Sheet: pass\nclass Paper(enum.Enum): SMALL = Sheet(); LARGE = Sheet()",
        "check('a', solve(Paper.SMALL.value) == (Paper.SMALL, Paper.LARGE.value), True)",
        "def solve(sheet): return Paper(sheet), Paper.LARGE.value",
        "def solve(sheet): return Paper(sheet), Sheet()",
    ),
}
