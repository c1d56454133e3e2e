"""What the memory cap adds to the start of a process that never uses CUDA.

Method
- A time runs from `posix_spawn` until the process has been reaped.
- Each round starts the program once with the cap preloaded and once without, in an order that alternates.
  The figure is the median of the rounds' differences, so a change in the machine's load falls on both.
- `true` is all start-up. Python with `ctypes` also calls `dlsym`, which the cap stands in for.
- The cap opens its file only at the first CUDA call, so there need be none.
"""

import argparse
import os
import shutil
import statistics
import subprocess
import sys
import time
from pathlib import Path

TARGET_MS = 1.0
WARM_UP_ROUNDS = 10


def start_ms(command: list[str], environment: dict[str, str]) -> float:
    began = time.perf_counter()
    _, status = os.waitpid(os.posix_spawn(command[0], command, environment), 0)
    elapsed = time.perf_counter() - began
    if status != 0:
        sys.exit(f"the run does not count: {command[0]} failed")
    return 1000 * elapsed


def compare(command: list[str], capped: dict[str, str], rounds: int) -> tuple[float, float]:
    """The median time without the cap, and the median of what it adds."""
    plain, added = [], []
    for turn in range(-WARM_UP_ROUNDS, rounds):
        order = (False, True) if turn % 2 else (True, False)
        times = {with_cap: start_ms(command, capped if with_cap else {}) for with_cap in order}
        if turn >= 0:
            plain.append(times[False])
            added.append(times[True] - times[False])
    return statistics.median(plain), statistics.median(added)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("build", type=Path, help="the build folder")
    parser.add_argument("--rounds", type=int, default=500)
    options = parser.parse_args()

    library = options.build.resolve() / "src" / "cap" / "libgpuherd-cap.so"
    capped = {"LD_PRELOAD": str(library), "GPUHERD_CAP_FILE": os.devnull}
    if library.name not in subprocess.check_output(["/bin/cat", "/proc/self/maps"], env=capped, text=True):
        sys.exit(f"the run does not count: {library} was not loaded")

    programs = {
        "true": [shutil.which("true") or "/bin/true"],
        "python, ctypes": [sys.executable, "-S", "-c", "import ctypes; ctypes.CDLL(None).getpid()"],
    }
    print(f"{'program':<16}{'without':>10}{'added':>10}   (medians of {options.rounds} rounds)")
    worst = 0.0
    for name, command in programs.items():
        plain, added = compare(command, capped, options.rounds)
        print(f"{name:<16}{plain:>7.2f} ms{added:>7.2f} ms")
        worst = max(worst, added)
    print(f"The target of under {TARGET_MS:g} ms is {'met' if worst < TARGET_MS else 'missed'}.")
    return 0 if worst < TARGET_MS else 1


if __name__ == "__main__":
    sys.exit(main())
