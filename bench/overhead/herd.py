"""A gpuherd with a home of its own."""

import contextlib
import json
from pathlib import Path
from typing import Any

from .bench import AT_ONCE
from .commands import require, runner


class Herd(contextlib.AbstractContextManager["Herd"]):
    """`herd("ls")` runs a command. The daemon runs inside `with`, and its jobs are cancelled at the end.

    `folder` is the home, and may hold a store already. `cards` are the sizes of simulated cards.
    """

    def __init__(self, build: Path, folder: Path, *cards: str) -> None:
        self.build = build
        self.folder = folder
        driver = {"GPUHERD_SIM_STATE": str(folder / "cards"), "LD_LIBRARY_PATH": str(build / "sim")}
        self.run = runner(
            folder,
            GPUHERD_HOME=str(folder),
            GPUHERD_LEDGER=str(folder / "ledger"),
            GPUHERD_CPUS=str(AT_ONCE),
            **(driver if cards else {}),
        )
        if cards:
            self.run(build / "bin" / "gpuherd-sim", "init", *cards)

    def __call__(self, *arguments: str | Path, input: str = "") -> str:
        return self.run(self.build / "bin" / "gpuherd", *arguments, input=input)

    def json(self, *arguments: str) -> Any:
        return json.loads(self(*arguments, "--json"))

    def require_succeeded(self, jobs: int) -> None:
        succeeded = len(self.json("ls", "--state", "succeeded"))
        require(succeeded == jobs, f"{succeeded} of gpuherd's {jobs} jobs succeeded")

    def __enter__(self) -> "Herd":
        self.json("daemon", "start")
        return self

    def __exit__(self, *_: object) -> None:
        self.json("cancel", "--all")
        self.json("daemon", "stop")
