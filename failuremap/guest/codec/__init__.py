"""Python's values as JSON, with their sharing, their cycles and their changes.

It offers `object_graph.Graph`, which grading and capturing both build on, and `printable.shown`.

object_graph   the objects of one call, and the messages that keep two copies of them alike
nodes          what one object crosses as, and how it is made again
library_types  the library's types that can cross
known_names    the helpers and classes that both sides know by name
attributes     an object's own attributes, reached without running its code
loans          the objects that are lent instead of copied
printable      any value as short text
"""
