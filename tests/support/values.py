"""JSON values, and paths into them."""

from hypothesis import strategies as st

JSON_VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=6),
    lambda inner: (
        st.lists(inner, max_size=3) | st.dictionaries(st.text('a/~"{,0', max_size=3), inner, max_size=3)
    ),
    max_leaves=10,
)


def places(value, path=()):
    """The path of every value inside `value`."""
    members = (
        value.items() if isinstance(value, dict) else enumerate(value) if isinstance(value, list) else ()
    )
    for key, member in members:
        yield (*path, key)
        yield from places(member, (*path, key))


def at(record, path):
    for key in path:
        record = record[key]
    return record
