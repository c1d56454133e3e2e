"""How good a result each player finds: the table, and the targets that rest on it."""

import math
import statistics
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from .runs import Curve
from .significance import Comparison, compare
from .target import Target
from .tasks import Task

# Every test is of the regret after this many trials.
TESTED_BUDGET = 50
MOST_NAS_REGRET = 0.06


@dataclass(frozen=True)
class Plan:
    seeds: int
    budgets: tuple[int, ...]


# A run of Optuna's GP costs seconds, so it gets fewer and shorter ones.
PLANS = {"tpe": Plan(seeds=100, budgets=(25, 50, 100)), "gp": Plan(seeds=30, budgets=(25, 50))}


@dataclass(frozen=True)
class Outcome:
    """The runs of one method on one task. Optuna's and random's are empty when gpuherd plays alone."""

    task: Task
    gpuherd: list[Curve]
    optuna: list[Curve]
    random: list[Curve]


def after(curves: Sequence[Curve], trials: int) -> list[float]:
    return [curve[trials - 1] for curve in curves]


def mean_and_error(values: Sequence[float]) -> tuple[float, float]:
    return statistics.fmean(values), statistics.stdev(values) / math.sqrt(len(values))


def comparisons(outcomes: Sequence[Outcome]) -> dict[str, Comparison]:
    """Of gpuherd with Optuna, by the task's name."""
    pairs = {
        each.task.name: (after(each.gpuherd, TESTED_BUDGET), after(each.optuna, TESTED_BUDGET))
        for each in outcomes
        if each.optuna
    }
    return dict(zip(pairs, compare(list(pairs.values())), strict=True))


def figures(curves: Sequence[Curve], trials: int) -> str:
    mean, error = mean_and_error(after(curves, trials))
    decimals = min(6, max(0, 2 - math.floor(math.log10(mean)))) if mean > 0 else 0
    return f"{mean:>10.{decimals}f} ± {error:<8.{decimals}f}"


def verdict(comparison: Comparison) -> str:
    word = "better" if comparison.better else "WORSE" if comparison.worse else "level"
    return f"{word:<7}(p better {comparison.p_better:.2g}, worse {comparison.p_worse:.2g})"


def table(method: str, outcomes: Sequence[Outcome]) -> Iterator[str]:
    budgets = PLANS[method].budgets
    compared = comparisons(outcomes)
    for held_out, title in ((False, "tuning tasks"), (True, "held-out tasks")):
        group = [outcome for outcome in outcomes if outcome.task.held_out == held_out]
        if not group:
            continue
        yield f"\n{method.upper()} on the {title}: mean regret ± standard error"
        heads = "".join(f"{f'{trials} trials':>14}{'':7}" for trials in budgets)
        yield f"{'':27}seeds{heads}" + (f" against Optuna at {TESTED_BUDGET}" if compared else "")
        for outcome in group:
            name = outcome.task.name
            rows = [
                (name, "gpuherd", outcome.gpuherd, verdict(compared[name]) if compared else ""),
                ("", "Optuna", outcome.optuna, ""),
                ("", "random", outcome.random, ""),
            ]
            for label, player, curves, note in rows:
                if curves:
                    cells = "".join(figures(curves, trials) for trials in budgets)
                    yield f"{label:<19}{player:<8}{len(curves):>5}{cells} {note}".rstrip()


def count_of(names: Sequence[str], total: int) -> str:
    return f"{len(names)} of {total}" + (f" ({', '.join(names)})" if names else "")


def targets(method: str, outcomes: Sequence[Outcome]) -> Iterator[Target]:
    compared = comparisons(outcomes)
    if compared:
        worse = [name for name, comparison in compared.items() if comparison.worse]
        claim = f"{method.upper()} is worse than Optuna's on no task"
        yield Target(claim, not worse, f"worse on {count_of(worse, len(compared))}")
    if method != "tpe":
        return
    discrete = [each.task.name for each in outcomes if each.task.kind == "table" and each.optuna]
    if discrete:
        better = [name for name in discrete if compared[name].better]
        claim = "TPE is better than Optuna's on every discrete task"
        yield Target(claim, better == discrete, f"better on {count_of(better, len(discrete))}")
    for outcome in outcomes:
        if outcome.task.name == "nas-bench-macro":
            mean, error = mean_and_error(after(outcome.gpuherd, TESTED_BUDGET))
            claim = (
                f"TPE's regret on NAS-Bench-Macro after {TESTED_BUDGET} trials is at most {MOST_NAS_REGRET}"
            )
            yield Target(claim, mean <= MOST_NAS_REGRET, f"{mean:.4f} ± {error:.4f}")
