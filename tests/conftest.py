"""Rules for the whole run: the checks on a real card take turns, and in CI no other test may be skipped."""

import os
from pathlib import Path

import pytest

TESTS = Path(__file__).resolve().parent
HARDWARE = TESTS / "hardware"
SHARED = TESTS.parents[1] / "shared"


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(config, items):
    if config.pluginmanager.hasplugin("xdist"):
        for item in items:
            if item.path.is_relative_to(HARDWARE):
                item.add_marker(pytest.mark.xdist_group("hardware"))


def may_skip(node, report):
    """The samples in ../shared are not in the repository, so a public runner has none."""
    lacks_samples = "needs ../shared" in str(report.longrepr) and not SHARED.exists()
    return os.environ.get("CI") != "true" or node.path.is_relative_to(HARDWARE) or lacks_samples


def forbid_skipping(node, report):
    if report.skipped and not may_skip(node, report):
        reason = report.longrepr[-1] if isinstance(report.longrepr, tuple) else "It is expected to fail"
        report.outcome = "failed"
        report.longrepr = f"{reason}. In CI, only tests/hardware may skip a test."
    return report


@pytest.hookimpl(wrapper=True, tryfirst=True)
def pytest_runtest_makereport(item):
    return forbid_skipping(item, (yield))


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report(collector):
    return forbid_skipping(collector, (yield))
