import enum

from failuremap.guest.codec.printable import shown


def test_a_member_is_shown_as_python_that_gives_it():
    side = enum.Flag("Side", {"FRONT": 1, "BACK": 2, "EDGE": 4, "BOTH": 3})
    members = [side.FRONT, side.FRONT | side.BACK, side(0), side.FRONT | side.EDGE]
    assert shown(members) == "[Side.FRONT, Side.BOTH, Side(0), Side(5)]"
