"""A job for a simulated card that takes steps by the clock, so that a busy machine hardly moves its rate.

A test steers it with files in its folder, named for its job id:

    reading-ID   While this exists, it has a context and nothing else.
    stay-ID      While this exists, it goes on past its last step.
    more-ID      It allocates each size that is listed here.
"""

import argparse
import os
import signal
import sys
import threading
import time
from pathlib import Path

import hold

STEP_SECONDS = 0.05
JOB = os.environ["GPUHERD_JOB_ID"]


def parse_arguments():
    parser = argparse.ArgumentParser()
    parser.add_argument("size", type=hold.size)
    parser.add_argument("--steps", type=int, default=40)
    parser.add_argument("--shows", choices=["reports", "bar", "nothing"], default="reports")
    parser.add_argument("--load", type=int, default=0, help="the percentage of the card's time that it uses")
    parser.add_argument("--thrashes", action="store_true", help="N of these do 1/N of the work of one")
    parser.add_argument("--ram", type=hold.size, default=0)
    return parser.parse_args()


def keep_loaded(card, percent):
    while True:
        card.work(0.1 * percent / 100)
        time.sleep(0.1 * (100 - percent) / 100)


def is_running(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] not in "TZX"
    except (OSError, IndexError):
        return False


def company():
    """How many such jobs are neither suspended nor over, this one included."""
    return sum(is_running(file.suffix[1:]) for file in Path().glob("pid.*"))


def show(kind, step, steps):
    if kind == "reports":
        print(f"step={step} loss={1 / step:.5f}")
    elif kind == "bar":
        sys.stderr.write(f"\rtrain:  50%|#####     | {step}/{100 * steps} [00:01<00:01, 20.00it/s]")


def main():
    options = parse_arguments()
    signal.signal(signal.SIGCONT, lambda *_: os.write(1, b"\nwas suspended\n"))
    card = hold.Card()
    print("opened as process", os.getpid())
    while Path(f"reading-{JOB}").exists():
        time.sleep(STEP_SECONDS)
    card.allocate(options.size)
    ram = b"x" * options.ram
    print("allocated")
    Path(f"pid.{os.getpid()}").touch()
    if options.load:
        threading.Thread(target=keep_loaded, args=(card, options.load), daemon=True).start()

    more, granted = Path(f"more-{JOB}"), 0
    step, due = 0, time.monotonic()
    while step < options.steps or Path(f"stay-{JOB}").exists():
        for size in (more.read_text().split() if more.exists() else [])[granted:]:
            card.allocate(hold.size(size))
            granted += 1
            print("took", size, "more")
        length = STEP_SECONDS * (company() ** 2 if options.thrashes else 1)
        # It makes up for a late wake-up, but not for a suspension.
        due = max(due, time.monotonic() - STEP_SECONDS) + length
        time.sleep(max(due - time.monotonic(), 0))
        step += 1
        show(options.shows, step, options.steps)
    print(f"\nscore={len(ram) + 1}")
    os._exit(0)  # The other thread may be inside the driver.


if __name__ == "__main__":
    main()
