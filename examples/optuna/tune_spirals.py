"""An ordinary Optuna study of the spirals network. Only its call of `optimize` knows of gpuherd."""

import random
import sys
from pathlib import Path

import gpuherd.optuna
import optuna

sys.path.append(str(Path(__file__).resolve().parents[1] / "spirals"))

from train_spirals import Network, hold_gpu_memory, make_spirals

EPOCHS = 20


def objective(trial: optuna.Trial) -> float:
    rate = trial.suggest_float("lr", 1e-3, 1, log=True)
    hidden = trial.suggest_int("hidden", 4, 32, log=True)
    scale = trial.suggest_float("init_scale", 0.1, 3, log=True)
    hold_gpu_memory(16 * hidden)

    chance = random.Random(0)
    training, validation = make_spirals(400, chance), make_spirals(300, chance)
    network = Network(hidden, scale, chance)
    for epoch in range(EPOCHS):
        chance.shuffle(training)
        for point in training:
            network.learn(point, rate)
        accuracy: float = network.accuracy(validation)
        trial.report(accuracy, epoch)
        if trial.should_prune():
            raise optuna.TrialPruned
    return accuracy


if __name__ == "__main__":
    study = optuna.create_study(study_name="spirals", direction="maximize")
    gpuherd.optuna.optimize(study, objective, n_trials=int(sys.argv[1]) if sys.argv[1:] else 30)
    print(f"Best accuracy: {study.best_value:.3f}, with {study.best_params}")
