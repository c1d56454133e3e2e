"""The memory of an idle daemon, of a waiting job and of a keeper."""

import os
import re
import subprocess
import time
from pathlib import Path

from .bench import Bench, Row
from .commands import require
from .crowd import add_waiting, running_job
from .gap import CARD
from .herd import Herd

WAITING = 100_000
SETTLE_SECONDS = 5
IDLE_SECONDS = 10
IDLE_TARGET_MIB, WAITING_TARGET_BYTES, KEEPER_TARGET_KIB = 10, 1024, 1024


def figure(path: Path, name: str) -> int:
    """The sum of the lines of a /proc file whose label is `name`, a pattern. Sizes are in KiB."""
    return sum(map(int, re.findall(rf"^{name}:\s*(\d+)", path.read_text(), re.M)))


def family_of(pid: int) -> list[Path]:
    """The /proc folders of a process, first, and of its descendants."""
    children = subprocess.run(["pgrep", "--parent", str(pid)], capture_output=True, text=True).stdout.split()
    return [Path(f"/proc/{pid}"), *(member for child in children for member in family_of(int(child)))]


def processes_of(herd: Herd) -> list[Path]:
    return family_of(herd.json("daemon", "status")["pid"])


def wake_ups(family: list[Path]) -> int:
    threads = (thread for process in family for thread in process.glob("task/*/status"))
    return sum(figure(thread, "(?:non)?voluntary_ctxt_switches") for thread in threads)


def describe(daemon: Path, when: str) -> float:
    resident, anonymous = (figure(daemon / "smaps_rollup", name) / 1024 for name in ("Rss", "Anonymous"))
    print(
        f"{when}, the daemon holds {resident:.1f} MiB resident, of which {anonymous:.1f} MiB are anonymous."
    )
    return resident


def measure_idle(herd: Herd, jobs: int) -> Row:
    herd("submit", "--gpus", "1", "--from", "-", input="true\n" * jobs)
    herd("wait", "--all")
    herd.require_succeeded(jobs)
    pid = herd.json("daemon", "status")["pid"]
    describe(Path(f"/proc/{pid}"), f"Just after {jobs} jobs")
    time.sleep(SETTLE_SECONDS)
    family = family_of(pid)  # Spare keepers have gone by now.
    before = wake_ups(family)
    time.sleep(IDLE_SECONDS)
    resident = describe(family[0], "Idle")
    proportional = sum(figure(process / "smaps_rollup", "Pss") for process in family) / 1024
    print(f"With its helpers, {len(family)} processes hold {proportional:.1f} MiB (proportional set size).")
    print(f"They woke {wake_ups(family) - before} times in {IDLE_SECONDS} s.")
    return Row(
        "Idle daemon", f"{resident:.1f} MiB", f"at most {IDLE_TARGET_MIB} MiB", resident <= IDLE_TARGET_MIB
    )


def measure_keeper(herd: Herd) -> Row:
    add_waiting(herd, 1)
    running_job(herd)
    os.sync()  # The pages of a binary that was just linked are dirty too.
    time.sleep(SETTLE_SECONDS)
    keepers = [one for one in processes_of(herd) if (one / "comm").read_text() == "gpuherd-keeper\n"]
    require(bool(keepers), "the job has no keeper")
    dirty = max(figure(keeper / "smaps_rollup", "Private_Dirty") for keeper in keepers)
    print(f"A keeper has {dirty} KiB of private dirty pages.")
    return Row("Keeper", f"{dirty} KiB", f"at most {KEEPER_TARGET_KIB} KiB", dirty <= KEEPER_TARGET_KIB)


def measure_waiting(herd: Herd) -> Row:
    daemon = processes_of(herd)[0]
    before = describe(daemon, "With one job running")
    add_waiting(herd, WAITING)
    time.sleep(SETTLE_SECONDS)
    each = (describe(daemon, f"With {WAITING:,} more waiting") - before) * 1024 * 1024 / WAITING
    print(f"While it took them in, it held up to {figure(daemon / 'status', 'VmHWM') / 1024:.0f} MiB.")
    target = f"at most {WAITING_TARGET_BYTES} bytes"
    return Row("Waiting job", f"{each:.0f} bytes", target, each <= WAITING_TARGET_BYTES)


def measure(bench: Bench) -> list[Row]:
    with Herd(bench.build, bench.new_folder(), CARD) as herd:
        return [measure_idle(herd, bench.jobs), measure_keeper(herd), measure_waiting(herd)]
