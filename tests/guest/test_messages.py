from __future__ import annotations

import json
import marshal
from typing import Any

import pytest

from failuremap.guest.messages import MalformedMessageError, Message, checked, plain


class Point(Message):
    x: int
    weight: float = 1.0


class Route(Message):
    points: tuple[Point, ...]
    end: Point | None
    ends: tuple[str, int | str | None]
    stops: dict[str, list[Point]]
    note: Any = None

    def length(self):
        return len(self.points)


ROUTE = Route((Point(1), Point(2, 3)), Point(4), ("a", None), {"b": [Point(5)]}, [1])


@pytest.mark.parametrize("carrier", [json, marshal])
def test_a_message_arrives_as_it_was_sent(carrier):
    arrived = checked(Route, carrier.loads(carrier.dumps(plain(ROUTE))))
    assert repr(arrived) == repr(ROUTE)
    assert arrived.length() == 2


@pytest.mark.parametrize(
    ("data", "said"),
    [
        (None, "Route cannot be this NoneType"),
        (ROUTE[:-1], "Route cannot be this tuple"),
        (ROUTE._replace(points="ab"), "Route.points cannot be this str"),
        (ROUTE._replace(points=[Point(True)]), "Point.x cannot be this bool"),
        (ROUTE._replace(end=3), "Route.end cannot be this int"),
        (ROUTE._replace(ends=("a",)), "Route.ends cannot be this tuple"),
        (ROUTE._replace(ends=("a", 0.5)), "Route.ends cannot be this float"),
        (ROUTE._replace(stops={1: []}), "Route.stops cannot be this int"),
    ],
)
def test_a_malformed_message_is_refused_with_the_field_at_fault(data, said):
    with pytest.raises(MalformedMessageError, match=said):
        checked(Route, plain(data))
