"""Measured results of trained models, as spaces in which a trial is a look-up."""

import csv
from collections.abc import Callable, Mapping
from pathlib import Path

from .space import Choice, Domain, Integers, Params, Space

Table = tuple[Space, Callable[[Params], float]]


def read_rows(path: Path) -> list[dict[str, str]]:
    with path.open(newline="") as file:
        return list(csv.DictReader(file))


def look_up(space: Space, scores: Mapping[tuple[str | int, ...], float]) -> Table:
    """Higher scores are better. A configuration that was never trained gets the worst."""
    best, worst = max(scores.values()), min(scores.values())
    return space, lambda params: best - scores.get(tuple(params[name] for name in space), worst)


def nas_bench_macro(data: Path) -> Table:
    space = {f"l{layer}": Choice(("0", "1", "2")) for layer in range(8)}
    rows = read_rows(data / "nasbench_macro.csv")
    return look_up(space, {tuple(row[name] for name in space): float(row["acc_mean"]) for row in rows})


def translation(data: Path, task: str) -> Table:
    """A number is searched as an index into its sorted values, and a pretrained model as a choice."""
    rows = [row for row in read_rows(data / "nmt_configs.csv") if row["task"] == task]
    space: dict[str, Domain] = {}
    columns: list[list[str] | list[int]] = []
    if rows[0]["base_model"] == "scratch":
        numbers = ["bpe_symbols", "layers", "embed", "ff_hidden", "heads", "learning_rate"]
    else:
        numbers = ["learning_rate", "batch_size", "lora_rank"]
        models = [f"{row['base_model']}-{row['layers']}-{row['embed']}" for row in rows]
        space["model"] = Choice(tuple(sorted(set(models))))
        columns.append(models)
    for name in numbers:
        values = sorted({float(row[name]) for row in rows})
        space[name] = Integers(0, len(values) - 1)
        columns.append([values.index(float(row[name])) for row in rows])
    points = zip(*columns, strict=True)
    return look_up(space, {point: float(row["bleu"]) for point, row in zip(points, rows, strict=True)})
