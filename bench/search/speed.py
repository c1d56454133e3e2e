"""The CPU time of one suggestion in a running sweep: an `ask`, and the `tell` that follows it."""

import statistics
from collections.abc import Iterator, Mapping, Sequence

from . import functions
from .players import Player, Sweep
from .space import RandomTrial, suggest
from .target import Target
from .tasks import shifted

SPACE, LOSS = shifted(functions.levy, 10, 10)
SIZES = {"tpe": (100, 1_000, 10_000), "gp": (200,)}
LEAST_RATIOS = {"optuna tpe": 50, "rustuna tpe": 1, "optuna gp": 5}

# The first suggestions pay for imports and for digesting the history, which a running sweep has behind it.
UNTIMED_TRIALS = 5
# Enough for a fit that is made only now and then to be counted.
TIMED_TRIALS = 40
ROUNDS = 3

# Seconds, by the number of finished trials and then by player. The first player is gpuherd.
Timings = Mapping[int, Mapping[str, float]]


def advance(sweep: Sweep, trials: int) -> None:
    for _ in range(trials):
        sweep.tell(LOSS(sweep.ask()))


def seconds_each(player: Player, size: int, seed: int) -> float:
    """The mean of a stretch that has `size` finished trials at its middle. All get the same history."""
    sweep = player.start(SPACE, seed)
    points = RandomTrial(f"history {seed}")
    for _ in range(size - TIMED_TRIALS // 2 - UNTIMED_TRIALS):
        params = suggest(points, SPACE)
        sweep.add(params, LOSS(params))
    advance(sweep, UNTIMED_TRIALS)
    before = sweep.cpu_seconds()
    advance(sweep, TIMED_TRIALS)
    return (sweep.cpu_seconds() - before) / TIMED_TRIALS


def measure(method: str, players: Sequence[Player]) -> Timings:
    """The players take turns, so that a change in the machine's load falls on all."""
    timings = {}
    for size in SIZES[method]:
        rounds = [{each.name: seconds_each(each, size, seed) for each in players} for seed in range(ROUNDS)]
        timings[size] = {name: statistics.median(times[name] for times in rounds) for name in rounds[0]}
    return timings


def ratios(times: Mapping[str, float]) -> dict[str, float]:
    ours, *peers = times
    return {peer: times[peer] / times[ours] for peer in peers}


def table(method: str, timings: Timings) -> Iterator[str]:
    yield f"\n{method.upper()}: CPU time of one suggestion, with {len(SPACE)} float parameters"
    for size, times in timings.items():
        slower = ratios(times)
        for name, seconds in times.items():
            ratio = f"{slower[name]:>9.1f} times gpuherd's" if name in slower else ""
            yield f"{size:>7,} trials  {name:<12}{seconds * 1e3:>10.3f} ms{ratio}"


def targets(timings: Timings) -> Iterator[Target]:
    by_size = {size: ratios(times) for size, times in timings.items()}
    for peer in next(iter(by_size.values())):
        least = LEAST_RATIOS[peer]
        package, method = peer.split()
        margin = f"at least {least} times as fast as" if least > 1 else "faster than"
        found = ", ".join(f"{slower[peer]:.1f} times at {size:,}" for size, slower in by_size.items())
        met = all(slower[peer] >= least for slower in by_size.values())
        yield Target(f"{method.upper()} is {margin} {package.title()}'s", met, found)
