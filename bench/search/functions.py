"""Standard test functions, each lowered so that its least value is 0."""

import itertools
import math
from collections.abc import Sequence

Vector = Sequence[float]


def sphere(x: Vector) -> float:
    """Least at the origin."""
    return sum(value**2 for value in x)


def ackley(x: Vector) -> float:
    """Least at the origin."""
    waves = sum(math.cos(2 * math.pi * value) for value in x) / len(x)
    return 20 + math.e - 20 * math.exp(-0.2 * math.sqrt(sphere(x) / len(x))) - math.exp(waves)


def levy(x: Vector) -> float:
    """Moved to be least at the origin."""
    w = [1 + value / 4 for value in x]
    middle = sum((value - 1) ** 2 * (1 + 10 * math.sin(math.pi * value + 1) ** 2) for value in w[:-1])
    last = (w[-1] - 1) ** 2 * (1 + math.sin(2 * math.pi * w[-1]) ** 2)
    return math.sin(math.pi * w[0]) ** 2 + middle + last


def rosenbrock(x: Vector) -> float:
    """Least where every coordinate is 1."""
    return sum(100 * (b - a**2) ** 2 + (1 - a) ** 2 for a, b in itertools.pairwise(x))


STYBLINSKI_TANG_BEST = -2.903534027771177


def styblinski_tang(x: Vector) -> float:
    """Least where every coordinate is STYBLINSKI_TANG_BEST."""
    return sum((value**4 - 16 * value**2 + 5 * value) / 2 + 39.16616570377142 for value in x)


def branin(x: Vector) -> float:
    """Least at (-π, 12.275), (π, 2.275) and (3π, 2.475)."""
    a, b = x
    valley = b - 5.1 * a**2 / (4 * math.pi**2) + 5 * a / math.pi - 6
    return valley**2 + 10 * (1 - 1 / (8 * math.pi)) * (math.cos(a) + 1)


def hartmann_wells(x: Vector, widths: Sequence[Vector], centres: Sequence[Vector]) -> float:
    return sum(
        depth
        * math.exp(-sum(a * (value - p / 1e4) ** 2 for value, a, p in zip(x, width, centre, strict=True)))
        for depth, width, centre in zip((1, 1.2, 3, 3.2), widths, centres, strict=True)
    )


def hartmann3(x: Vector) -> float:
    """Least near (0.115, 0.556, 0.853)."""
    widths = [(3, 10, 30), (0.1, 10, 35), (3, 10, 30), (0.1, 10, 35)]
    centres = [(3689, 1170, 2673), (4699, 4387, 7470), (1091, 8732, 5547), (381, 5743, 8828)]
    return 3.862779787332663 - hartmann_wells(x, widths, centres)


def hartmann6(x: Vector) -> float:
    """Least near (0.202, 0.150, 0.477, 0.275, 0.312, 0.657)."""
    widths = [
        (10, 3, 17, 3.5, 1.7, 8),
        (0.05, 10, 17, 0.1, 8, 14),
        (3, 3.5, 1.7, 10, 17, 8),
        (17, 8, 0.05, 10, 0.1, 14),
    ]
    centres = [
        (1312, 1696, 5569, 124, 8283, 5886),
        (2329, 4135, 8307, 3736, 1004, 9991),
        (2348, 1451, 3522, 2883, 3047, 6650),
        (4047, 8828, 8732, 5743, 1091, 381),
    ]
    return 3.322368011415515 - hartmann_wells(x, widths, centres)
