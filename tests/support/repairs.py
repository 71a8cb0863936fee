"""Records to grade against, and repairs for them."""

import textwrap

from tests.support.records import EPILOGUE, PRELUDE, recorded, recording, set_source

RIGHT = {
    "FA-99646": "def solve(base, span):\n    return [span[0] - base, span[1] - base]\n",
    "FA-11651": "def solve(initial, events):\n"
    "    return initial and not {'rook_move', 'rook_capture', 'king_move'} & set(events)\n",
}


def case(name, checks, *, before="", broken="def solve(*values):\n    return None", attempt=None, **fields):
    """An honest record. `before` and `checks` stand on either side of `solve`."""

    def source(function):
        parts = (PRELUDE, "N = 1", before, function, checks, EPILOGUE)
        return "\n".join(textwrap.dedent(part) for part in parts)

    record = recorded(source(broken), id=name) | fields
    if attempt:
        set_source(record, "attempt", source(attempt))["verification"]["attempt"] = recording(source(attempt))
    return record
