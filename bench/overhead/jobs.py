"""Empty jobs, under each queue in turn."""

import statistics
from functools import partial

from . import queues
from .bench import AT_ONCE, Bench, Row

TARGET_RATIO = 1.6
TO_BEAT = {"task-spooler": queues.task_spooler, "HyperQueue": queues.hyperqueue}
MOST_FOR_PUEUE = 100


def time_slow_queues(bench: Bench) -> dict[str, list[float]]:
    """Each runs once. pueue runs fewer jobs, and its time is scaled up."""
    times = {"GNU parallel": [queues.gnu_parallel(bench, bench.jobs)], "Ray": [queues.ray(bench, bench.jobs)]}
    if (bench.build / "pueue").is_dir():
        few = min(bench.jobs, MOST_FOR_PUEUE)
        times["pueue"] = [queues.pueue(bench, few) * bench.jobs / few]
    else:
        print("pueue is left out, since it is installed with micromamba.")
    return times


def measure(bench: Bench) -> list[Row]:
    contenders = {"xargs": queues.xargs, "gpuherd": queues.gpuherd} | ({} if bench.alone else TO_BEAT)
    times = bench.take_turns({name: partial(queue, bench, bench.jobs) for name, queue in contenders.items()})
    if not bench.alone:
        times |= time_slow_queues(bench)

    best = {name: min(runs) for name, runs in times.items()}
    print(f"{bench.jobs} jobs, {AT_ONCE} at a time.")
    print(f"{'':14}{'runs':>5}{'best':>9}{'median':>9}{'worst':>9}   best over xargs' best")
    for name in sorted(best, key=best.__getitem__):
        figures = "".join(f"{pick(times[name]):7.2f} s" for pick in (min, statistics.median, max))
        print(f"{name:14}{len(times[name]):5}{figures}   {best[name] / best['xargs']:.2f}")

    def row(peer: str, target: str, most: float) -> Row:
        ratio = best["gpuherd"] / best[peer]
        return Row(f"{bench.jobs:,} empty jobs", f"{ratio:.2f} times {peer}", target, ratio < most)

    rows = [row("xargs", f"at most {TARGET_RATIO} times", TARGET_RATIO)]
    return rows + [row(peer, "faster", 1) for peer in TO_BEAT if peer in best]
