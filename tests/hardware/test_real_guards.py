"""The cap, the fence and out-of-memory verdicts, under NVIDIA's driver and real frameworks."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

ALLOCATE = [sys.executable, str(Path(__file__).with_name("allocate.py"))]
MIB, GIB = 1 << 20, 1 << 30
SHARE = 4 * GIB
BLOCK = 256 * MIB


def reports_of(gpuherd, job):
    return [json.loads(line) for line in gpuherd.log(job).splitlines() if line.startswith('{"total"')]


def check_of(gpuherd, name):
    return next(check for check in gpuherd.json("doctor", statuses=(0, 1)) if check["name"] == name)


@pytest.fixture
def fence(gpuherd, card):
    ways = (["unshare", "--mount", "true"], ["unshare", "--user", "--map-root-user", "--mount", "true"])
    if all(subprocess.run(way, capture_output=True).returncode != 0 for way in ways):
        pytest.skip("this account may make no mount namespace")
    if Path("/dev/dxg").exists():
        pytest.skip("WSL has no device node for each card")
    return check_of(gpuherd, "fence")


def test_the_probe_passes_through_the_cap(gpuherd, card):
    check = check_of(gpuherd, "cap")
    assert check["status"] == "ok", check


def test_a_fenced_job_opens_its_card_as_number_0(gpuherd, card, fence):
    assert fence["status"] == "ok", fence
    command = ["env", "CUDA_VISIBLE_DEVICES=0", *ALLOCATE, "driver", BLOCK]
    job = gpuherd.submit("--fence", "--gpu-ids", card["index"], "--", *command)
    assert gpuherd.until_ended(job, "succeeded")["notes"] == []
    assert reports_of(gpuherd, job)[-1]["uuid"] == card["uuid"]


def test_a_job_that_was_given_no_card_can_open_one_only_without_the_fence(gpuherd, card, fence):
    command = ["env", f"CUDA_VISIBLE_DEVICES={card['uuid']}", *ALLOCATE, "driver", BLOCK]
    gpuherd.until_ended(gpuherd.submit("--gpus", 0, "--", *command), "succeeded")
    fenced = gpuherd.submit("--gpus", 0, "--fence", "--", *command)
    gpuherd.until_ended(fenced, "failed", "error")
    assert "CudaError: cuInit" in gpuherd.log(fenced)


@pytest.mark.parametrize(
    "framework, allocator, setting",
    [
        ("torch", "native", "backend:native"),
        ("torch", "expandable", "expandable_segments:True"),
        ("torch", "cudaMallocAsync", "backend:cudaMallocAsync"),
        ("jax", None, ""),
        ("cupy", None, ""),
    ],
    ids=["torch", "torch-expandable", "torch-async", "jax", "cupy"],
)
def test_a_framework_gets_most_of_its_share_and_no_more(gpuherd, card, needs, framework, allocator, setting):
    needs(framework)
    # Later versions of PyTorch read the second name too.
    variables = ["env", "-u", "PYTORCH_ALLOC_CONF", f"PYTORCH_CUDA_ALLOC_CONF={setting}"]
    # What it drops again adds up to twice the share, so a free that the cap missed would show.
    blocks = 2 * SHARE // BLOCK
    command = [*variables, *ALLOCATE, framework, BLOCK, "--churn", blocks, "--count", SHARE // BLOCK + 4]
    job = gpuherd.submit("--vram", "4G", "--gpu-ids", card["index"], "--", *command)

    gpuherd.until_ended(job, "failed", "over-cap")
    last = reports_of(gpuherd, job)[-1]
    assert last.get("allocator") == allocator
    assert SHARE // 2 <= last["held"] < SHARE, gpuherd.story(job)
    # JAX tells only its own limit, which is a part of the card's size.
    assert SHARE // 2 < last["total"] <= SHARE if framework == "jax" else last["total"] == SHARE


def test_a_job_past_its_share_fails_and_its_neighbour_finishes(gpuherd, card, tmp_path):
    options = ["--vram", "45%", "--gpu-ids", card["index"], "--", *ALLOCATE, "driver"]
    done = tmp_path / "done"
    neighbour = gpuherd.submit(*options, card["free_bytes"] // 4, "--after", done)
    gpuherd.until_logged(neighbour, '"held": 0')
    gpuherd.until_ended(gpuherd.submit(*options, card["free_bytes"] * 3 // 4), "failed", "over-cap")
    done.touch()
    gpuherd.until_ended(neighbour, "succeeded")


@pytest.mark.parametrize("framework", ["driver", "torch", "cupy"])
def test_a_job_that_no_card_could_hold_is_too_big_and_is_not_run_again(gpuherd, card, needs, framework):
    needs(framework)
    command = [*ALLOCATE, framework, card["total_bytes"] + GIB]
    job = gpuherd.submit("--vram", "auto", "--gpu-ids", card["index"], "--", *command)
    assert len(gpuherd.until_ended(job, "failed", "too-big")["attempts"]) == 1


def test_a_job_that_a_stranger_crowds_out_is_run_again_when_it_has_gone(gpuherd, card, needs, tmp_path):
    needs("torch")
    size = card["free_bytes"] * 6 // 10
    crowded = tmp_path / "crowded"
    job = gpuherd.submit("--gpu-ids", card["index"], "--", *ALLOCATE, "torch", size, "--after", crowded)
    gpuherd.until_logged(job, '"held": 0')

    command = ["env", f"CUDA_VISIBLE_DEVICES={card['uuid']}", *ALLOCATE, "driver", str(size)]
    with subprocess.Popen([*command, "--until", tmp_path / "never"], stdout=subprocess.PIPE) as stranger:
        try:
            assert [json.loads(stranger.stdout.readline())["held"] for _ in range(2)] == [0, size]
            crowded.touch()
            gpuherd.until(job, lambda shown: shown["state"] == "waiting")
        finally:
            stranger.kill()
    attempts = gpuherd.until_ended(job, "succeeded")["attempts"]
    assert [attempt["verdict"] for attempt in attempts] == ["crowded-out", None]
