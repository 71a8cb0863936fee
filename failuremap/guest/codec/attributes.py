"""An object's own attributes, read and written without running any code of its class."""

from __future__ import annotations

from functools import cache
from types import FunctionType, MemberDescriptorType

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

# In this order, since setting a cause also sets `__suppress_context__`.
_OF_EXCEPTIONS = ("args", "__cause__", "__context__", "__suppress_context__")


def read(value: Any) -> list[Any]:
    """An object's own attributes, as a flat list: name, value, name, value."""
    found: list[Any] = []
    for name, field in _fields(type(value)).items():
        try:
            held = field.__get__(value)
        except AttributeError:
            continue
        # An `OSError` that is given None for a file name prints it.
        if held is not None or field.__objclass__.__module__ != "builtins":
            found += name, held
    for name, held in _dictionary(value).items():
        if _crosses(name):
            found += name, held
    return found


def write(value: Any, attributes: dict[str, Any], *, trusted: bool = False) -> None:
    """Replace an object's attributes with these. Unless they are `trusted`, none may hide a method."""
    kind, own = type(value), _dictionary(value)
    fields = _fields(kind)
    for name, field in fields.items():
        try:
            if name in attributes:
                field.__set__(value, attributes[name])
            elif field.__objclass__.__module__ != "builtins":
                field.__delete__(value)
        except AttributeError:  # it is read-only, or was never set
            continue
    for name in [name for name in own if _crosses(name) and name not in attributes]:
        del own[name]
    for name, held in attributes.items():
        if name not in fields and _crosses(name) and (trusted or name in own or not _is_a_method(kind, name)):
            own[name] = held


def _is_a_method(kind: type, name: str) -> bool:
    """Whether the name is a method. A repair that hid one, such as `equals`, could decide a check."""
    if not callable(getattr(kind, name, None)) or name in getattr(kind, "__dataclass_fields__", ()):
        return False
    return name not in _set_by_init(kind)  # then no instance has the method


@cache
def _set_by_init(kind: type) -> set[str]:
    from dis import get_instructions

    methods = (vars(base).get("__init__") for base in kind.__mro__)
    steps = (step for method in methods if type(method) is FunctionType for step in get_instructions(method))
    return {step.argval for step in steps if step.opname == "STORE_ATTR"}


def _crosses(name: Any) -> bool:
    return type(name) is str and (not name.startswith("__") or name == "__notes__")


def _dictionary(value: Any) -> Any:
    try:
        return object.__getattribute__(value, "__dict__")
    except AttributeError:
        return {}


def _fields(kind: type) -> dict[str, Any]:
    """Slots, and the built-in fields of an exception, such as `filename`."""
    is_exception = issubclass(kind, BaseException)
    found = {name: vars(BaseException)[name] for name in _OF_EXCEPTIONS} if is_exception else {}
    for base in kind.__mro__:
        if is_exception or "__slots__" in vars(base):
            for name, field in vars(base).items():
                if type(field) is MemberDescriptorType and _crosses(name):
                    found[name] = field
    return found
