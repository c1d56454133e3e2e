"""Empty trials under Ray Tune, with Optuna's TPE. With `reuse`, trials are calls in workers that stay."""

import sys
import time
from pathlib import Path

import optuna
from ray import tune
from ray.tune.search.optuna import OptunaSearch

from .local_ray import start_ray


def trial(config: dict[str, float]) -> dict[str, float]:
    return {"loss": config["x"]}


def run(trials: int, at_once: int, reuse: bool) -> float:
    tuner = tune.Tuner(
        trial,
        param_space={"x": tune.uniform(0, 1), "y": tune.uniform(0, 1)},
        tune_config=tune.TuneConfig(
            search_alg=OptunaSearch(seed=1),
            metric="loss",
            mode="min",
            num_samples=trials,
            max_concurrent_trials=at_once,
            reuse_actors=reuse,
        ),
        run_config=tune.RunConfig(storage_path=str(Path.cwd()), verbose=0),
    )
    start = time.perf_counter()
    results = tuner.fit()
    elapsed = time.perf_counter() - start
    if len(results) != trials or results.errors:
        sys.exit("not all of Ray Tune's trials succeeded")
    return elapsed


if __name__ == "__main__":
    trials, at_once = map(int, sys.argv[1:3])
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    start_ray(at_once)
    print(run(trials, at_once, reuse="reuse" in sys.argv[3:]))
