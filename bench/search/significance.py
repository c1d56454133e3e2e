"""Whether one player's regrets are lower than another's, beyond chance."""

from collections.abc import Sequence
from dataclasses import dataclass

from scipy.stats import mannwhitneyu

LEVEL = 0.05
# Regrets that differ only by the rounding of floats are a tie.
DECIMALS = 10

Sample = Sequence[float]


@dataclass(frozen=True)
class Comparison:
    """One-sided p-values, each corrected for the number of tasks."""

    p_better: float
    p_worse: float

    @property
    def better(self) -> bool:
        return self.p_better < LEVEL

    @property
    def worse(self) -> bool:
        return self.p_worse < LEVEL


def p_lower(first: Sample, second: Sample) -> float:
    """Mann-Whitney's test, with the normal approximation and its correction for ties."""
    first, second = ([round(value, DECIMALS) for value in sample] for sample in (first, second))
    if len({*first, *second}) == 1:
        return 1.0
    return float(mannwhitneyu(first, second, alternative="less", method="asymptotic").pvalue)


def holm(p_values: Sequence[float]) -> list[float]:
    adjusted = [1.0] * len(p_values)
    highest = 0.0
    for rank, index in enumerate(sorted(range(len(p_values)), key=p_values.__getitem__)):
        highest = max(highest, p_values[index] * (len(p_values) - rank))
        adjusted[index] = min(highest, 1.0)
    return adjusted


def compare(pairs: Sequence[tuple[Sample, Sample]]) -> list[Comparison]:
    """Takes our regrets and theirs, for each task."""
    better = holm([p_lower(ours, theirs) for ours, theirs in pairs])
    worse = holm([p_lower(theirs, ours) for ours, theirs in pairs])
    return [Comparison(*both) for both in zip(better, worse, strict=True)]
