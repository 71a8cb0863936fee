"""What the page is to show, as a tree of elements. The page builds it with no markup, so text stays text."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from failuremap.record.grids import as_grid
from failuremap.record.json_values import literal, same, shortened
from failuremap.site.marked_differences import Drawing, TextPiece, abridged, drawings, marked
from failuremap.writing.escaping import inert, inert_lines

MOST_ROWS = 200
_LONGEST_VALUE, _LONGEST_WHOLE = 180, 20_000


class Element(NamedTuple):
    name: str
    attributes: dict[str, str]
    children: list[Element | str]


Child = Element | str | None


class Answer(NamedTuple):
    """`result` is for `data-result`, and the `headline` is what a screen reader announces."""

    result: str
    headline: list[Child]
    details: list[Child]


def tag(name: str, *children: Child, style: str = "", **attributes: str) -> Element:
    """`style` is its classes. In the name of an attribute, `_` stands for `-`."""
    named = {key.replace("_", "-"): inert(value) for key, value in attributes.items()}
    kept = [inert(child) if isinstance(child, str) else child for child in children if child]
    return Element(name, named | ({"class": style} if style else {}), kept)


def badge(text: str, tone: str) -> Element:
    return tag("span", text, style=f"badge {tone}")


def block(caption: str, text: str) -> Element:
    lines = Element("pre", {"tabindex": "0"}, ["\n".join(inert_lines(text))])
    return tag("div", tag("small", caption), lines, style="said")


def folded(summary: Iterable[Child], *children: Child, is_open: bool) -> Element:
    return tag(
        "details", tag("summary", *summary), *children, style="part", **({"open": ""} if is_open else {})
    )


def table(headings: Sequence[str], rows: Iterable[Child]) -> Element:
    head = tag("thead", tag("tr", *(tag("th", text, scope="col") for text in headings)))
    return tag("table", head, tag("tbody", *rows), style="outcomes")


def cell(heading: str, *children: Child, tone: str = "") -> Element:
    """On a phone the table has no head, so each cell carries its `heading`."""
    return tag("td", tag("div", *children), style=tone, data_label=heading)


def wide_row(*children: Child) -> Element | None:
    return tag("tr", tag("td", *children, colspan="3"), style="more") if any(children) else None


def chosen_rows(are_of_interest: Sequence[bool]) -> tuple[list[int], Element | None]:
    """The positions of the rows to show, and a line about the others."""
    positions = sorted(range(len(are_of_interest)), key=lambda position: not are_of_interest[position])
    left_out = len(positions) - MOST_ROWS
    note = tag("p", f"{left_out:,} more checks are not shown.", style="muted") if left_out > 0 else None
    return sorted(positions[:MOST_ROWS]), note


def value(item: Any) -> Element:
    return text_of([TextPiece(literal(item))])


def contrasted(wanted: Any, found: Any) -> tuple[Element, Element]:
    """Both values, marked where they differ."""
    if same(wanted, found):
        return value(wanted), value(found)
    left, right = marked(*(shortened(literal(item), _LONGEST_WHOLE) for item in (wanted, found)))
    return text_of(left), text_of(right)


def text_of(pieces: list[TextPiece]) -> Element:
    shown = abridged(pieces, _LONGEST_VALUE)
    code = tag("code", *(tag("mark", piece.text) if piece.differs else piece.text for piece in shown))
    if shown == pieces:
        return code
    whole = tag("code", shortened("".join(piece.text for piece in pieces), _LONGEST_WHOLE))
    return tag("div", code, tag("details", tag("summary", "All of it"), whole, style="whole"))


def grids(*captioned: tuple[str, Any]) -> Element | None:
    """A drawing of each value, if all are grids and they differ."""
    found = [(caption, grid) for caption, item in captioned if (grid := as_grid(item))]
    drawn = drawings(found) if len(found) == len(captioned) else []
    return tag("div", *map(_figure, drawn), style="figures") if len(drawn) > 1 else None


def _figure(drawing: Drawing) -> Element:
    rows = (
        tag("div", *(tag("i", item.text, style=f"t{item.tint}{' differs' * item.differs}") for item in row))
        for row in drawing.rows
    )
    label, style = f"{drawing.caption}: {drawing.note}", f"grid{' wide' * drawing.is_wide_celled}"
    return tag(
        "figure",
        tag("figcaption", tag("b", drawing.caption), f" {drawing.note}"),
        tag("div", *rows, style=style, role="img", tabindex="0", aria_label=label),
    )
