import pytest

pytest.register_assert_rewrite("harness")

import harness  # noqa: E402


@pytest.fixture
def herd(tmp_path):
    """gpuherd with a home of its own, 8 cores, and no GPU until `herd.cards(...)`."""
    assert harness.GPUHERD.exists(), f"there is no {harness.GPUHERD}: run ./dev build, or set GPUHERD_BUILD"
    herd = harness.Herd(tmp_path)
    yield herd
    herd.close()
