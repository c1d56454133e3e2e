"""Fixtures for the checks on a real card. They need only pytest and a gpuherd binary."""

import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]


def output_of(command, **options):
    done = subprocess.run(command, capture_output=True, text=True, timeout=660, **options)
    assert done.returncode == 0, f"{command} exited with {done.returncode}:\n{done.stdout}{done.stderr}"
    return done.stdout


@pytest.fixture
def nvidia_smi():
    """`nvidia_smi("gpu", "index", "uuid")` gives a dictionary for each row of that query."""
    if shutil.which("nvidia-smi") is None:
        pytest.skip("needs a real GPU: there is no nvidia-smi here")

    def query(subject, *fields):
        command = ["nvidia-smi", f"--query-{subject}={','.join(fields)}", "--format=csv,noheader,nounits"]
        rows = [line.split(", ", len(fields) - 1) for line in output_of(command).splitlines()]
        return [dict(zip(fields, row, strict=True)) for row in rows if len(row) == len(fields)]

    return query


class Gpuherd:
    def __init__(self, binary, home):
        self.binary = binary
        self.env = {key: value for key, value in os.environ.items() if not key.startswith("GPUHERD_")}
        self.env |= {"GPUHERD_HOME": str(home), "GPUHERD_SAMPLE_INTERVAL": "200ms"}

    def __call__(self, *arguments, cwd=None):
        return output_of([self.binary, *map(str, arguments)], env=self.env, cwd=cwd)

    def json(self, *arguments):
        return json.loads(self(*arguments, "--json"))


@pytest.fixture
def gpuherd(nvidia_smi, tmp_path):
    """The command, with a daemon and a home of its own."""
    binary = Path(os.environ.get("GPUHERD_BINARY", ROOT / "build" / "bin" / "gpuherd")).resolve()
    assert binary.exists(), f"there is no {binary}: run ./dev build, or set GPUHERD_BINARY"
    command = Gpuherd(binary, tmp_path / "home")
    command("daemon", "start")
    yield command
    try:
        command("cancel", "--all")
    finally:
        command("daemon", "stop")


@pytest.fixture
def free_cards(gpuherd, nvidia_smi):
    """The cards that a test may use: within CUDA_VISIBLE_DEVICES, open to jobs, and not busy."""
    listed = os.environ.get("CUDA_VISIBLE_DEVICES")
    modes = {row["uuid"]: row for row in nvidia_smi("gpu", "uuid", "mig.mode.current", "compute_mode")}

    def is_allowed(card):
        return listed is None or any(
            entry == str(card["index"]) or (entry.startswith("GPU-") and card["uuid"].startswith(entry))
            for entry in listed.split(",")
        )

    def is_open(card):
        mode = modes[card["uuid"]]
        return mode["mig.mode.current"] != "Enabled" and mode["compute_mode"] != "Prohibited"

    cards = [card for card in gpuherd.json("gpus")["gpus"] if is_allowed(card) and is_open(card)]
    if all(card["busy"] for card in cards):
        pytest.skip("no GPU is free")
    return [card for card in cards if not card["busy"]]
