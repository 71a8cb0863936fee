import shutil

import pytest

from tests.support.git import Checkout
from tests.support.records import ROOT


@pytest.fixture(scope="session")
def project(tmp_path_factory):
    """The working tree as a repository of its own, since the checkout may be shallow, or an archive."""
    copy = Checkout.new(tmp_path_factory.mktemp("project"))
    for folder in ("failuremap", "records", "schemas"):
        shutil.copytree(ROOT / folder, copy.root / folder, ignore=shutil.ignore_patterns("__pycache__"))
    for file in ("pyproject.toml", "README.md", "LICENSE", ".pre-commit-hooks.yaml"):
        shutil.copy(ROOT / file, copy.root)
    copy.commit()
    return copy
