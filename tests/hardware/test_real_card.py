"""What the simulated driver cannot prove: that gpuherd agrees with NVIDIA's real one."""

import json
import shutil
import subprocess
import sys
import time
from pathlib import Path

import pytest

HERE = Path(__file__).resolve().parent
MIB = 1 << 20
# Memory in use moves between two readings, and drivers round it differently.
TOLERANCE = 64 * MIB


def eventually(check):
    """Repeats `check` until its assertions hold, and returns its value."""
    deadline = time.monotonic() + 60
    while True:
        try:
            return check()
        except AssertionError:
            if time.monotonic() > deadline:
                raise
            time.sleep(0.2)


def size_of(mebibytes):
    """None where nvidia-smi prints a remark such as [N/A]."""
    return int(mebibytes) * MIB if mebibytes.isdigit() else None


def start_squares(gpuherd, card):
    """The job's id, and its report once it holds the card."""
    job = int(gpuherd("submit", "--gpu-ids", card["index"], "--", sys.executable, HERE / "squares.py"))

    def report():
        shown = gpuherd.json("show", job)
        if shown["state"] not in ("waiting", "running"):
            pytest.fail(f"the job ended: {shown['message']}")
        assert shown["state"] == "running", shown["waiting"]
        log = gpuherd("logs", job)
        assert log.endswith("}\n")
        return json.loads(log.splitlines()[-1])

    return job, eventually(report)


def test_the_cards_are_those_that_nvidia_smi_lists(gpuherd, nvidia_smi):
    shown = gpuherd.json("gpus")
    assert shown["driver"]["state"] == "ok", shown["driver"]["message"]
    split = {card["parent_uuid"] for card in shown["gpus"]}
    rows = [row for row in nvidia_smi("gpu", "index", "uuid", "name") if row["uuid"] not in split]
    assert [
        (str(card["index"]), card["uuid"], card["name"]) for card in shown["gpus"] if not card["parent_uuid"]
    ] == [(row["index"], row["uuid"], row["name"]) for row in rows]


def test_memory_agrees_with_nvidia_smi(gpuherd, nvidia_smi):
    def sizes():
        rows = nvidia_smi("gpu", "uuid", "memory.total", "memory.used", "mig.mode.current")
        return {
            row["uuid"]: row
            for row in rows
            if size_of(row["memory.total"]) and row["mig.mode.current"] != "Enabled"
        }

    def agree():
        cards = {card["uuid"]: card for card in gpuherd.json("gpus")["gpus"]}
        for uuid, row in sizes().items():
            assert cards[uuid]["total_bytes"] == pytest.approx(size_of(row["memory.total"]), abs=MIB)
            assert cards[uuid]["used_bytes"] == pytest.approx(size_of(row["memory.used"]), abs=TOLERANCE)

    if not sizes():
        pytest.skip("nvidia-smi gives the size of no card")
    eventually(agree)


def test_a_job_computes_on_the_card_that_it_was_given(gpuherd, free_cards):
    for card in free_cards:
        job, report = start_squares(gpuherd, card)
        assert report["correct"]
        assert (report["uuid"], report["visible_cards"]) == (card["uuid"], 1)
        assert gpuherd.json("show", job)["gpus"] == [card["index"]]
        gpuherd("cancel", job)


def test_a_process_on_a_card_is_attributed_to_its_job(gpuherd, free_cards, nvidia_smi):
    card = free_cards[-1]
    job, report = start_squares(gpuherd, card)
    rows = nvidia_smi("compute-apps", "pid", "used_memory")
    sizes = [size_of(row["used_memory"]) for row in rows if row["pid"] == str(report["pid"])]
    if not sizes:
        pytest.skip("the driver does not list this namespace's pids, as in some containers")

    def seen():
        return gpuherd.json("gpus")["gpus"][card["index"]]

    def attributed():
        now = seen()
        processes = [process for process in now["processes"] if process["pid"] == report["pid"]]
        assert now["jobs"] == [job]
        assert [process["job"] for process in processes] == [job]
        if sizes[0] is not None:
            assert processes[0]["bytes"] == pytest.approx(sizes[0], abs=TOLERANCE)
            assert (gpuherd.json("show", job)["peak_vram_bytes"] or 0) >= report["held_bytes"]

    def gone():
        assert report["pid"] not in [process["pid"] for process in seen()["processes"]]

    eventually(attributed)
    gpuherd("cancel", job)
    eventually(gone)


def test_the_pytorch_example_runs_as_a_sweep(gpuherd, free_cards):
    probe = ["python3", "-c", "import torch; assert torch.version.cuda"]
    if shutil.which("python3") is None or subprocess.run(probe, capture_output=True).returncode != 0:
        pytest.skip("the python3 on PATH has no PyTorch built for CUDA")

    example = HERE.parents[1] / "examples" / "pytorch"
    sweep = gpuherd("sweep", "sweep.yaml", "--trials", 4, "--detach", cwd=example).strip()
    gpuherd("wait", sweep, "--timeout", "10m")

    trials = gpuherd.json("ls", "--all", "--sweep", sweep)
    assert [trial["state"] for trial in trials] == ["succeeded"] * 4, [trial["message"] for trial in trials]
    weights = set()
    for trial in trials:
        log = gpuherd("logs", trial["id"]).splitlines()
        assert len(trial["gpus"]) == 1
        assert "Training on cuda." in log
        weights |= {Path(line.removeprefix("Saved ")) for line in log if line.startswith("Saved ")}
    assert [path.is_file() for path in weights] == [True] * 4

    best = gpuherd.json("show", gpuherd.json("show", sweep)["best"]["id"])
    assert best["objective"] == max(trial["objective"] for trial in trials)
    assert best["objective"] > 0.5  # A guess is right one time in eight.
