"""Records whose targets are a class, several functions or a table."""

from tests.support.repairs import ONE_VARIANT, case

RECENT = '''\
class Recent:
    """The last `size` distinct items, the newest last."""

    def __init__(self, size):
        self._size, self._items = checked(size), []

    def add(self, item):
        if item not in self._items:
            self._items.append(item)
        del self._items[: -self._size]

    def items(self):
        return list(self._items)

    def __len__(self):
        return len(self._items)
'''
RIGHT_ADD = """\
def add(self, item):
    if item in self._items:
        self._items.remove(item)
    self._items.append(item)
    del self._items[: -self._size]
"""
BROKEN_LINES = "        if item not in self._items:\n            self._items.append(item)\n"
FIXED_LINES = """\
        if item in self._items:
            self._items.remove(item)
        self._items.append(item)
"""
FIXED_RECENT = RECENT.replace(BROKEN_LINES, FIXED_LINES)
CHECKED = """
    def checked(size):
        if size < 1:
            raise ValueError(size)
        return size
"""
USES = """
    EXPECTED = [2, 1]
    recent = Recent(3)
    for item in [1, 2, 1]:
        recent.add(item)
    check("again", recent.items() == EXPECTED, True)
    check("length", len(recent), 2)
    try:
        Recent(0)
    except ValueError:
        check("refuses", True, True)
"""

CODEC = """\
def encode(text):
    return "".join(ESCAPES.get(letter, letter) for letter in text)


def decode(text):
    return text.replace("%25", "%").replace("%20", " ")
"""
FIXED_CODEC = CODEC.replace(
    '.replace("%25", "%").replace("%20", " ")', '.replace("%20", " ").replace("%25", "%")'
)
ROUND_TRIPS = """
    for text in ["a b", "100%20", "%", "plain words here"]:
        check(text, decode(encode(text)), text)
    check("no spaces", " " in encode("a b"), False)
"""


def recent(name="FT-1", checks=USES, selector=ONE_VARIANT, **others):
    stages = {"before": CHECKED, "broken": RECENT, "fixed": FIXED_RECENT}
    return case(name, checks, selector=selector, **stages | others, targets=["Recent"], family="recent")


def codec(name="FT-2", **others):
    stages = {"before": 'ESCAPES = {" ": "%20", "%": "%25"}', "broken": CODEC, "fixed": FIXED_CODEC}
    return case(name, ROUND_TRIPS, selector=ONE_VARIANT, **stages | others, targets=["encode", "decode"])
