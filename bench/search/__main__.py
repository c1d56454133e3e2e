"""Compares gpuherd's samplers with Optuna's and Rustuna's, for the results they find and for speed."""

import argparse
import json
import sys
from collections.abc import Sequence
from pathlib import Path

from . import regret, speed
from .players import Gpuherd, Peer, Player
from .regret import PLANS, Outcome
from .runs import kept_runs, play
from .target import Target
from .tasks import Task, all_tasks

PEERS = {"tpe": [Peer("optuna", "tpe"), Peer("rustuna", "tpe")], "gp": [Peer("optuna", "gp")]}


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="./dev bench search", description=__doc__)
    add = parser.add_argument
    add("--program", type=Path, default=Path("build/bin/bench_sampler"), help=argparse.SUPPRESS)
    add("--data", type=Path, required=True, metavar="DIR", help="the folder that holds the tables")
    add("--only", choices=["regret", "speed"], help="run one part")
    add("--method", choices=list(PLANS), help="run one method")
    add("--tasks", default="all", help="all, tuning, held-out, or names with commas between them")
    add("--alone", action="store_true", help="run gpuherd without the other players")
    add("--seeds", type=int, metavar="N", help="default: 100 for TPE, 30 for the GP; Optuna plays no more")
    add("--first-seed", type=int, default=0, metavar="N", help="of gpuherd; Optuna's are always from 0")
    add("--options", type=json.loads, default={}, metavar="JSON", help="for gpuherd's method, as stored")
    add("--keep", type=Path, default=Path("build/bench-search"), metavar="DIR", help="for Optuna's runs")
    add("--fresh", action="store_true", help="play Optuna's runs again, even if they were kept")
    add("--plot", type=Path, metavar="FILE.svg", help="draw regret against trials")
    arguments = parser.parse_args()
    if arguments.seeds is not None and arguments.seeds < 2:
        parser.error("a standard error needs --seeds of 2 or more")
    if not isinstance(arguments.options, dict):
        parser.error("--options takes an object, such as '{\"candidates\": 48}'")
    if arguments.plot and arguments.only == "speed":
        parser.error("--plot draws regret, which --only speed leaves out")
    return arguments


def chosen_tasks(data: Path, wanted: str) -> list[Task]:
    try:
        tasks = all_tasks(data)
    except OSError as error:
        sys.exit(f"{error}\n--data must name a folder with nasbench_macro.csv and nmt_configs.csv.")
    if wanted == "all":
        return tasks
    if wanted in ("tuning", "held-out"):
        return [task for task in tasks if task.held_out == (wanted == "held-out")]
    known, names = [task.name for task in tasks], wanted.split(",")
    for name in names:
        if name not in known:
            sys.exit(f"there is no task named {name!r}; there are {', '.join(known)}")
    return [task for task in tasks if task.name in names]


def play_tasks(ours: Gpuherd, tasks: Sequence[Task], arguments: argparse.Namespace) -> list[Outcome]:
    plan = PLANS[ours.method]
    count, budget = arguments.seeds or plan.seeds, max(plan.budgets)
    seeds = range(arguments.first_seed, arguments.first_seed + count)
    optuna, random = Peer("optuna", ours.method), Gpuherd(arguments.program, "random")
    outcomes = []
    for task in tasks:
        if sys.stderr.isatty():
            print(f"{ours.method}: {task.name}", file=sys.stderr)
        outcome = Outcome(task, [play(ours, task, seed, budget) for seed in seeds], [], [])
        if not arguments.alone:
            kept = kept_runs(optuna, task, min(count, plan.seeds), budget, arguments.keep, arguments.fresh)
            outcome.optuna.extend(kept)
            outcome.random.extend(play(random, task, seed, budget) for seed in seeds)
        outcomes.append(outcome)
    return outcomes


def main() -> None:
    arguments = parse_arguments()
    tasks = [] if arguments.only == "speed" else chosen_tasks(arguments.data, arguments.tasks)
    if not arguments.alone:
        print(", ".join(f"{peer.package.title()} {peer.version}" for peer in PEERS["tpe"]))

    outcomes: dict[str, list[Outcome]] = {}
    targets: list[Target] = []
    for method in [arguments.method] if arguments.method else PLANS:
        ours = Gpuherd(arguments.program, method, arguments.options)
        if tasks:
            outcomes[method] = play_tasks(ours, tasks, arguments)
            print(*regret.table(method, outcomes[method]), sep="\n", flush=True)
            targets += regret.targets(method, outcomes[method])
        if arguments.only != "regret":
            players: list[Player] = [ours] if arguments.alone else [ours, *PEERS[method]]
            timings = speed.measure(method, players)
            print(*speed.table(method, timings), sep="\n", flush=True)
            targets += speed.targets(timings)
    print("", *targets, sep="\n")

    if arguments.plot:
        # Matplotlib takes a second to import.
        from .plot import draw

        draw(outcomes, arguments.plot)


if __name__ == "__main__":
    try:
        main()
    except BrokenPipeError:
        sys.exit("the run does not count: bench_sampler has ended, or the output was closed")
