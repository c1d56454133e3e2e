"""The tasks, and which of them may be used to choose gpuherd's defaults."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from . import functions, tables
from .functions import Vector
from .space import Branches, Choice, Floats, Integers, Params, Space

Regret = Callable[[Params], float]
Problem = tuple[Space, Regret]


@dataclass(frozen=True)
class Task:
    name: str
    kind: str
    held_out: bool  # No default may be chosen by its results.
    space: Space
    regret: Regret  # The distance from the best value there is, without noise.
    noise: float = 0  # The standard deviation of what is added before a tuner is told.


def box(dimensions: int, low: float, high: float) -> Space:
    return {f"x{axis}": Floats(low, high) for axis in range(dimensions)}


def coordinates(params: Params, dimensions: int) -> Vector:
    return [params[f"x{axis}"] for axis in range(dimensions)]


def plain(function: Callable[[Vector], float], space: Space) -> Problem:
    return space, lambda params: function(coordinates(params, len(space)))


# Where a shifted optimum lies on each axis, as a share of the way from the centre to a bound. The centre
# would flatter any tuner that looks there first.
SHIFTS = (0.45, -0.3, 0.6, -0.55, 0.25, -0.7, 0.35, -0.4, 0.65, -0.2)


def shifted(function: Callable[[Vector], float], dimensions: int, bound: float) -> Problem:
    def moved(x: Vector) -> float:
        return function([value - bound * shift for value, shift in zip(x, SHIFTS, strict=False)])

    return plain(moved, box(dimensions, -bound, bound))


def mixed(function: Callable[[Vector], float], bound: float, best: float) -> Problem:
    """Two floats, a log float, two integers and two choices, each standing for one coordinate.

    The function is least where all are `best`, which the integers and the choices can reach.
    """
    step = bound / 8
    levels = {"c0": (-4, 4, 0, 2, -2), "c1": (3, -3, 6, 0)}
    space: Space = {
        **box(2, -bound, bound),
        "rate": Floats(1e-6, 1e-2, log=True),
        "n0": Integers(0, 16),
        "n1": Integers(1, 8),
        **{name: Choice(tuple("abcde"[: len(steps)])) for name, steps in levels.items()},
    }

    def regret(params: Params) -> float:
        rate = (math.log10(params["rate"]) + 4) * bound / 2
        n0, n1 = best + step * (params["n0"] - 5), best + step * (params["n1"] - 6)
        c0, c1 = (best + step * steps["abcde".index(params[name])] for name, steps in levels.items())
        return function([params["x0"], n0, c0, rate, n1, -params["x1"], c1])

    return space, regret


def jenatton() -> Problem:
    """A tree with four leaves, each 0.1 worse than the last. Two leaves share a linear parameter."""

    def half(*leaves: str) -> Space:
        return {"shared": Floats(0, 1), "leaf": Branches({leaf: box(1, -1, 1) for leaf in leaves})}

    floors = {"a": 0.2, "b": 0.3, "c": 0.1, "d": 0.0}

    def regret(params: Params) -> float:
        leaf = params["half"]["leaf"]
        return (
            floors[leaf["_name"]]
            + functions.sphere([leaf["x0"] - SHIFTS[0]])
            + float(params["half"]["shared"])
        )

    return {"half": Branches({"left": half("a", "b"), "right": half("c", "d")})}, regret


def three_models() -> Problem:
    """Two common parameters and a choice of three functions, of which the best is the hardest to tune."""
    common_space, common = shifted(functions.sphere, 2, 1)
    models = {
        "sphere": (1.0, shifted(functions.sphere, 1, 1)),
        "hartmann": (0.0, plain(functions.hartmann3, box(3, 0, 1))),
        "levy": (0.5, shifted(functions.levy, 2, 3)),
    }

    def regret(params: Params) -> float:
        floor, (_, own) = models[params["model"]["_name"]]
        return common(params) + floor + own(params["model"])

    branches = Branches({name: space for name, (_, (space, _)) in models.items()})
    return {**common_space, "model": branches}, regret


def all_tasks(data: Path) -> list[Task]:
    branin = plain(functions.branin, {"x0": Floats(-5, 10), "x1": Floats(0, 15)})
    styblinski_tang = mixed(functions.styblinski_tang, 5, functions.STYBLINSKI_TANG_BEST)
    tuning, held_out = False, True
    return [
        Task("nas-bench-macro", "table", tuning, *tables.nas_bench_macro(data)),
        Task("sw-en", "table", tuning, *tables.translation(data, "sw-en")),
        Task("ft-fr-en", "table", tuning, *tables.translation(data, "ft-fr-en")),
        Task("branin", "continuous", tuning, *branin),
        Task("ackley-10", "continuous", tuning, *shifted(functions.ackley, 10, 10)),
        Task("mixed-rosenbrock", "mixed", tuning, *mixed(functions.rosenbrock, 2, 1)),
        Task("jenatton", "conditional", tuning, *jenatton()),
        Task("noisy-hartmann-6", "noisy", tuning, *plain(functions.hartmann6, box(6, 0, 1)), noise=0.1),
        Task("ru-en", "table", held_out, *tables.translation(data, "ru-en")),
        Task("en-ja", "table", held_out, *tables.translation(data, "en-ja")),
        Task("ft-zh-en", "table", held_out, *tables.translation(data, "ft-zh-en")),
        Task("hartmann-3", "continuous", held_out, *plain(functions.hartmann3, box(3, 0, 1))),
        Task("levy-10", "continuous", held_out, *shifted(functions.levy, 10, 10)),
        Task("mixed-styblinski", "mixed", held_out, *styblinski_tang),
        Task("three-models", "conditional", held_out, *three_models()),
        Task("noisy-sphere-5", "noisy", held_out, *shifted(functions.sphere, 5, 1), noise=0.1),
    ]
