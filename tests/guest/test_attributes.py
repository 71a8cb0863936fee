from failuremap.guest.codec import attributes


class Node:
    def __init__(self):
        self.after = self.equals(None)

    def after(self):
        pass

    def equals(self, other):
        return False


def test_a_repair_can_hide_only_a_method_that_init_hides_too():
    from_the_script, from_the_repair = Node.__new__(Node), Node.__new__(Node)
    attributes.write(from_the_script, {"after": 1, "equals": 2}, trusted=True)
    attributes.write(from_the_repair, {"after": 1, "equals": 2})
    assert (vars(from_the_script), vars(from_the_repair)) == ({"after": 1, "equals": 2}, {"after": 1})
