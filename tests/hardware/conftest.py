"""Fixtures for the checks on a real card. They need only pytest and a gpuherd binary."""

import importlib.util
import json
import os
import shutil
import subprocess
import time
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
PATIENCE = 120


def output_of(command, statuses=(0,), **options):
    done = subprocess.run(command, capture_output=True, text=True, timeout=660, **options)
    assert done.returncode in statuses, (
        f"{command} exited with {done.returncode}:\n{done.stdout}{done.stderr}"
    )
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

    def __call__(self, *arguments, **options):
        return output_of([self.binary, *map(str, arguments)], env=self.env, **options)

    def json(self, *arguments, **options):
        return json.loads(self(*arguments, "--json", **options))

    def submit(self, *arguments, **options):
        return int(self("submit", *arguments, **options))

    def log(self, job):
        return self("logs", job, statuses=(0, 1))

    def story(self, job):
        return f"{self.json('show', job)}\n{self.log(job)[-3000:]}"

    def until(self, job, condition):
        """The job, once `condition` holds of it. Fails if it ends first."""
        deadline = time.monotonic() + PATIENCE
        while not condition(shown := self.json("show", job)):
            assert shown["ended_at"] is None and time.monotonic() < deadline, self.story(job)
            time.sleep(0.1)
        return shown

    def until_logged(self, job, text):
        return self.until(job, lambda _: text in self.log(job))

    def until_ended(self, job, state, verdict=None):
        shown = self.until(job, lambda shown: shown["ended_at"])
        assert (shown["state"], shown["verdict"]) == (state, verdict), self.story(job)
        return shown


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
        mode = modes[card["parent_uuid"] or card["uuid"]]
        return mode["mig.mode.current"] != "Enabled" and mode["compute_mode"] != "Prohibited"

    cards = [card for card in gpuherd.json("gpus")["gpus"] if is_allowed(card) and is_open(card)]
    if all(card["busy"] for card in cards):
        pytest.skip("no GPU is free")
    return [card for card in cards if not card["busy"]]


@pytest.fixture
def card(free_cards):
    """A free card that jobs can share, with at least 8 GiB to give."""
    for card in free_cards:
        if not card["exclusive"] and not card["unified"] and (card["free_bytes"] or 0) >= 8 << 30:
            return card
    pytest.skip("no free card can be shared and has 8 GiB of its own")


@pytest.fixture
def needs():
    """`needs("torch")` skips the test without that package, which it does not import."""

    def check(package):
        if package != "driver" and importlib.util.find_spec(package) is None:
            pytest.skip(f"this Python has no {package}")

    return check
