"""Helpers for tests that put jobs on simulated cards."""

import sys

from harness import HOLD, MIB, ROOT, wait_until

CONTEXT = 256 * MIB


def uuid_of(index):
    return f"GPU-{index:x}51a7ed0-0000-4000-8000-00000000000{index:x}"


def program(source):
    """A command that runs Python `source`, which may use `hold`, `os`, `sys` and `time`."""
    imports = f"import os, sys, time; sys.path.insert(0, {str(ROOT / 'sim')!r}); import hold"
    return [sys.executable, "-c", f"{imports}\n{source}"]


def read_only_on_demand(herd):
    """From now on the cards are read only when a job ends, or for `gpus`. Call it before any command."""
    herd.env["GPUHERD_SAMPLE_INTERVAL"] = "1h"


def until_placed(herd, job):
    """The job as it runs, with as many readings as that takes."""
    wait_until(lambda: gpus(herd) and herd.show(job)["state"] != "waiting", lambda: herd.show(job))
    return herd.until(job, "running")


def occupy(herd, gate, *options, **keywords):
    """Starts a job that opens no card and stays until the gate opens. Returns it as it runs."""
    return herd.until(herd.submit(*options, "--", *gate.command, **keywords), "running")


def hold(herd, gate, size, *options):
    """Starts a job that allocates `size` and stays until the gate opens. Returns it once it has."""
    job = herd.submit(*options, "--", *HOLD, size, "--until", gate.path)
    herd.until_logged(job, "GPU-")
    return herd.show(job)


def foreign(herd, card, *settings):
    """Lists a process that gpuherd did not start, and returns its pid."""
    return int(herd.sim("foreign", card, *settings))


def gpus(herd):
    """The cards, from a fresh reading. The daemon has then also had the chance to place jobs by it."""
    return herd.json("gpus")["gpus"]


def until_card(herd, index, **fields):
    def matching():
        card = gpus(herd)[index]
        return card if fields.items() <= card.items() else None

    return wait_until(matching, lambda: f"GPU {index} to have {fields}: {gpus(herd)}")


def why_waiting(herd, job):
    """The reason why a job has no card, even after another reading."""
    herd.until_waiting(job, "gpus")
    gpus(herd)
    return herd.until_waiting(job, "gpus")


def refusal(herd, *options, **keywords):
    """The message with which a job is refused. Nothing may have been queued."""
    before = len(herd.json("ls", "--all"))
    done = herd("submit", *options, "--", "true", status=2, **keywords)
    assert (done.stdout, len(herd.json("ls", "--all"))) == ("", before)
    return done.stderr


def failed_allocations(herd):
    return sum(card["failed_allocations"] for card in herd.sim_cards())
