import os
from pathlib import Path

import pytest

SHARED = Path(os.environ.get("SKBNSWARM_DATA", Path(__file__).parents[2] / "shared" / "data"))


def _absent(reason):
    """Skip on a machine that lacks something, but never in CI."""
    if os.environ.get("CI"):
        pytest.fail(reason)
    pytest.skip(reason)


@pytest.fixture(scope="session")
def absent():
    return _absent


@pytest.fixture(scope="session")
def data():
    """The folder of public data sets, which the repository does not hold."""
    if not SHARED.is_dir():
        _absent(f"no data folder at {SHARED}; set SKBNSWARM_DATA")
    return SHARED
