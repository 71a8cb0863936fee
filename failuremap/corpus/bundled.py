"""The schemas and records that ship with the package."""

from pathlib import Path

_PACKAGE = Path(__file__).resolve().parent.parent


def bundled(name: str) -> Path:
    """The path of a bundled folder. It is inside the package in a wheel, and beside it in a checkout."""
    inside = _PACKAGE / name
    return inside if inside.is_dir() else _PACKAGE.parent / name


def schema_text(name: str) -> str:
    return (bundled("schemas") / f"{name}.schema.json").read_text(encoding="utf-8")
