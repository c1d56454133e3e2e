"""Containers on real cards. GPUHERD_TEST_IMAGE names an image with glibc, such as ubuntu:24.04."""

import os
import re

import pytest


@pytest.fixture
def image():
    return os.environ.get("GPUHERD_TEST_IMAGE") or pytest.skip("needs an image in GPUHERD_TEST_IMAGE")


def test_a_container_sees_exactly_its_card(gpuherd, free_cards, image):
    uuid = free_cards[-1]["uuid"]
    listed = gpuherd("run", "--image", image, "--gpu-ids", uuid, "--", "nvidia-smi", "-L")
    assert re.findall(r"GPU-[0-9a-f-]+", listed) == [uuid]


@pytest.mark.usefixtures("free_cards")
def test_a_container_with_no_card_has_no_device(gpuherd, image):
    assert "nvidia" not in gpuherd("run", "--image", image, "--gpus", 0, "--", "ls", "/dev")
