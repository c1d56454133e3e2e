"""Helpers for tests that write and run sweeps."""

import json
import os

import pytest
from harness import ROOT, wait_until

SCORE = "echo score=${params.x}"


def native(herd, script=SCORE, **keys):
    """Writes a native file whose trials run a shell `script`. A key that is None is left out."""
    content = {
        "command": ["sh", "-c", script],
        "method": "random",
        "metric": {"name": "score", "goal": "maximize"},
        "parameters": {"x": {"min": 0.0, "max": 1.0}},
        "seed": 1,
    }
    return write(herd, "sweep.json", content | keys)


def nni_config(herd, command, space, tuner="Random", tuner_args=None, **keys):
    """Writes an NNI config. A key that is None is left out."""
    content = {
        "searchSpace": space,
        "trialCommand": command,
        "trialConcurrency": 1,
        "tuner": {"name": tuner, "classArgs": {"optimize_mode": "maximize"} | (tuner_args or {})},
        "trainingService": {"platform": "local"},
    }
    return write(herd, "config.json", content | keys)


def choice(*values):
    return {"_type": "choice", "_value": list(values)}


def write(herd, name, content):
    if isinstance(content, dict):
        content = json.dumps({key: value for key, value in content.items() if value is not None}, indent=1)
    path = herd.work / name
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(content)
    return path


def start(herd, file, *options, **keywords):
    return herd("sweep", file, "--detach", *options, **keywords).stdout.strip()


def trials(herd, sweep="s1", state=None):
    return [trial for trial in herd.json("export", sweep) if state in (None, trial["state"])]


def until_counts(herd, sweep, **counts):
    """The sweep, once it has exactly so many trials in each of the named states."""

    def matching():
        shown = herd.show(sweep)
        return shown if all(shown["counts"].get(state, 0) == n for state, n in counts.items()) else None

    return wait_until(matching, lambda: f"{sweep} to count {counts}: {herd.show(sweep)}")


def until_message(herd, sweep, text):
    def message():
        said = herd.show(sweep)["message"] or ""
        return text in said and said

    return wait_until(message, lambda: f"{sweep} to say {text!r}: {herd.show(sweep)}")


def most_at_once(jobs):
    """The most jobs whose runs overlapped."""
    runs = [(job["started_at"], job["ended_at"]) for job in jobs if job["started_at"]]
    return max(sum(start <= moment < end for start, end in runs) for moment, _ in runs)


def use_nni(herd, version="3.0"):
    """Makes `python3` a Python that has this stock `nni`."""
    folder = ROOT / "build" / f"nni-{version}" / "bin"
    if not (folder / "python3").exists():
        pytest.skip(f"needs nni {version} in build/nni-{version}, which ./dev test installs")
    herd.env |= {"PATH": f"{folder}{os.pathsep}{herd.env['PATH']}", "OPENBLAS_NUM_THREADS": "1"}
