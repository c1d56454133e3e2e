"""Tests of what `./dev package` has put in dist/. They borrow the harness of tests/e2e."""

import os
import sys
from pathlib import Path

import pytest

TESTS = Path(__file__).resolve().parents[1]
os.environ.setdefault("GPUHERD_BUILD", str(TESTS.parent / "build" / "package" / "release"))
sys.path.append(str(TESTS / "e2e"))
pytest.register_assert_rewrite("harness", "installing")

from accounts import server  # noqa: E402, F401


@pytest.fixture
def user(server):  # noqa: F811
    """An unprivileged account with two simulated cards, and no gpuherd yet."""
    if os.geteuid() != 0:
        pytest.skip("needs root")
    server.cards("24G", "24G")
    account = server.ada
    account.env["PATH"] = f"{account.folder}/.local/bin:/usr/bin:/bin"
    account.launcher = ["gpuherd"]
    (server.folder / "gpuherd").unlink()
    return account
