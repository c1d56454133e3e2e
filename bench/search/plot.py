"""Mean regret against trials, a panel for each task."""

import math
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import matplotlib
from matplotlib import ticker
from matplotlib.figure import Figure

from .players import STARTUP_TRIALS
from .regret import Outcome, after, mean_and_error
from .runs import Curve

COLUMNS = 4
PANEL_INCHES = (2.3, 1.75)
# The page shows through, so every colour is a middle tone that stands out from both white and black.
GREY, BLUE, ORANGE = "#7d8590", "#2f81f7", "#d9730d"
STYLE: dict[Any, Any] = {
    "font.family": "sans-serif",
    "font.sans-serif": ["Helvetica", "Arial", "DejaVu Sans"],
    "font.size": 9,
    "text.color": GREY,
    "axes.edgecolor": GREY,
    "axes.labelcolor": GREY,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.spines.left": False,
    "xtick.color": GREY,
    "ytick.color": GREY,
    "ytick.left": False,
    "svg.fonttype": "none",
    "svg.hashsalt": "gpuherd",  # Identifiers are random without it.
}
DASHES = {"tpe": "solid", "gp": (0, (3, 1.5))}
# A mean of 0 has no place on a logarithmic axis, so a panel ends this far below its top.
DEEPEST_FALL = 1e-4
# The multiples of a power of ten that get a tick, in a panel whose top is over so many times its bottom.
TICKS = ((200, (1,)), (15, (1, 3)), (5, (1, 2, 5)), (0, (1, 2, 3, 5, 7)))


def add_line(axes: Any, curves: Sequence[Curve], label: str, colour: str, dashes: object) -> list[float]:
    trials = range(STARTUP_TRIALS, len(curves[0]) + 1, 2)
    means = [mean_and_error(after(curves, count))[0] for count in trials]
    axes.plot(trials, means, label=label, color=colour, linestyle=dashes, linewidth=1.4)
    return means


def draw_panel(axes: Any, by_method: Mapping[str, Outcome]) -> None:
    first = next(iter(by_method.values()))
    means = add_line(axes, first.random, "random", GREY, "solid") if first.random else []
    for method, outcome in by_method.items():
        if outcome.optuna:
            means += add_line(axes, outcome.optuna, f"Optuna {method.upper()}", ORANGE, DASHES[method])
        means += add_line(axes, outcome.gpuherd, f"gpuherd {method.upper()}", BLUE, DASHES[method])

    top = max(means) * 1.2
    bottom = max(min(mean for mean in means if mean > 0) / 1.2, top * DEEPEST_FALL)
    axes.set(yscale="log", ylim=(bottom, top), xticks=[10, *range(25, len(first.gpuherd[0]) + 1, 25)])
    steps = next(steps for fall, steps in TICKS if top / bottom > fall)
    axes.yaxis.set_major_locator(ticker.LogLocator(subs=steps, numticks=10))
    axes.yaxis.set_major_formatter("{x:g}")
    axes.yaxis.set_minor_locator(ticker.NullLocator())
    axes.grid(axis="y", color=GREY, alpha=0.25, linewidth=0.6)
    axes.set_title(first.task.name, loc="left", fontsize=9)


def draw(outcomes: Mapping[str, Sequence[Outcome]], path: Path) -> None:
    groups: dict[str, list[dict[str, Outcome]]] = {}
    for same_task in zip(*outcomes.values(), strict=True):
        title = "Held-out tasks" if same_task[0].task.held_out else "Tasks on which the defaults were chosen"
        groups.setdefault(title, []).append(dict(zip(outcomes, same_task, strict=True)))
    rows = [math.ceil(len(panels) / COLUMNS) for panels in groups.values()]

    with matplotlib.rc_context(STYLE):
        width, height = PANEL_INCHES
        figure = Figure(figsize=(width * COLUMNS, height * sum(rows) + 1), layout="constrained")
        parts = figure.subfigures(len(groups), squeeze=False, height_ratios=rows)[:, 0]
        for part, count, (title, panels) in zip(parts, rows, groups.items(), strict=True):
            part.suptitle(title, x=0.005, ha="left", fontweight="bold", fontsize=10)
            for index, by_method in enumerate(panels):
                axes = part.add_subplot(count, COLUMNS, index + 1)
                draw_panel(axes, by_method)
                axes.set_ylabel("mean regret" if index % COLUMNS == 0 else "")
                axes.set_xlabel("trials" if index + COLUMNS >= len(panels) else "")
        lines, labels = axes.get_legend_handles_labels()
        figure.legend(lines[::-1], labels[::-1], loc="outside lower center", ncols=len(lines), frameon=False)
        figure.savefig(path, transparent=True, metadata={"Date": None, "Creator": None})
