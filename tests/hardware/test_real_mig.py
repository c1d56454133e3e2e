"""That gpuherd reads MIG instances as nvidia-smi does. It changes no setting, and opens no instance."""

import re
import subprocess

import pytest


@pytest.fixture
def instances(nvidia_smi):
    """The label, UUID and card's UUID of each instance that `nvidia-smi -L` lists."""
    listing = subprocess.run(["nvidia-smi", "-L"], capture_output=True, text=True, timeout=60, check=True)
    found = []
    for line in listing.stdout.splitlines():
        if match := re.match(r"GPU (\d+):.*\(UUID: (\S+)\)", line):
            index, parent = match.groups()
        elif match := re.match(r"\s+MIG .*Device\s+(\d+): \(UUID: (\S+)\)", line):
            found.append((f"{index}:{match[1]}", match[2], parent))
    if not found:
        pytest.skip("no card has a MIG instance")
    return found


def test_the_instances_are_those_that_nvidia_smi_lists(instances, gpuherd):
    shown = [card for card in gpuherd.json("gpus")["gpus"] if card["parent_uuid"]]
    assert [(card["label"], card["uuid"], card["parent_uuid"]) for card in shown] == instances
    for card in shown:
        assert card["state"] == "ok" or "shares its memory" in card["message"], card
        assert card["total_bytes"] and card["lists_processes"] and card["utilization"] is None, card
