"""A search space, written once and put to each tuner in its own form."""

import math
import random
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Protocol

Params = dict[str, Any]


@dataclass(frozen=True)
class Floats:
    low: float
    high: float
    log: bool = False


@dataclass(frozen=True)
class Integers:
    low: int
    high: int


@dataclass(frozen=True)
class Choice:
    options: tuple[str, ...]


@dataclass(frozen=True)
class Branches:
    """A choice whose options have parameters of their own. The value is those, and the option as `_name`."""

    options: Mapping[str, "Space"]


Domain = Floats | Integers | Choice | Branches
Space = Mapping[str, Domain]


class Trial(Protocol):
    """What Optuna's and Rustuna's trials have in common."""

    def suggest_float(self, name: str, low: float, high: float, *, log: bool) -> float: ...
    def suggest_int(self, name: str, low: int, high: int) -> int: ...
    def suggest_categorical(self, name: str, choices: list[str]) -> str: ...


class RandomTrial(random.Random):
    """Gives points that depend on no tuner."""

    def suggest_float(self, name: str, low: float, high: float, *, log: bool) -> float:
        return math.exp(self.uniform(math.log(low), math.log(high))) if log else self.uniform(low, high)

    def suggest_int(self, name: str, low: int, high: int) -> int:
        return self.randint(low, high)

    def suggest_categorical(self, name: str, choices: list[str]) -> str:
        return self.choice(choices)


def suggest(trial: Trial, space: Space, prefix: str = "") -> Params:
    params: Params = {}
    for name, domain in space.items():
        path = prefix + name
        if isinstance(domain, Floats):
            params[name] = trial.suggest_float(path, domain.low, domain.high, log=domain.log)
        elif isinstance(domain, Integers):
            params[name] = trial.suggest_int(path, domain.low, domain.high)
        elif isinstance(domain, Choice):
            params[name] = trial.suggest_categorical(path, list(domain.options))
        else:
            option = trial.suggest_categorical(path, list(domain.options))
            params[name] = {"_name": option} | suggest(trial, domain.options[option], f"{path}.{option}.")
    return params


def space_json(space: Space) -> list[dict[str, Any]]:
    """The form that src/search/space/space_json.hpp describes."""
    return [{"name": name} | domain_json(domain) for name, domain in space.items()]


def domain_json(domain: Domain) -> dict[str, Any]:
    match domain:
        case Floats(low, high, log):
            return {"type": "uniform", "low": low, "high": high, "log": log}
        case Integers(low, high):
            return {"type": "integers", "low": low, "high": high}
        case Choice(options):
            return {"type": "choice", "options": [constant_json(option) for option in options]}
        case Branches(branches):
            groups = [
                {"type": "group", "parameters": [{"name": "_name"} | constant_json(option), *space_json(own)]}
                for option, own in branches.items()
            ]
            return {"type": "choice", "options": groups}


def constant_json(value: str) -> dict[str, Any]:
    return {"type": "constant", "value": value}
