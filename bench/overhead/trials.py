"""Empty trials of a TPE sweep, beside Ray Tune's."""

import json

from .bench import AT_ONCE, Bench, Row
from .commands import timed
from .herd import Herd
from .isolation import time_peer

TARGET_RATIO = 100
# Ray Tune's options, and as many trials as take it about half a minute.
RAY_TUNE = {"Ray Tune": ((), 12), "Ray Tune, reusing workers": (("reuse",), 300)}

SWEEP = {
    "command": ["/bin/sh", "-c", 'echo "loss: ${1#*=}"', "sh", "${args}"],
    "method": "tpe",
    "seed": 1,
    "metric": {"name": "loss", "goal": "minimize"},
    "parameters": {name: {"min": 0.0, "max": 1.0} for name in "xy"},
    "concurrency": AT_ONCE,
    "resources": {"gpus": 0},
}


def gpuherd_rate(bench: Bench) -> float:
    with Herd(bench.build, bench.new_folder()) as herd:
        (herd.folder / "sweep.yaml").write_text(json.dumps(SWEEP | {"run_cap": bench.jobs}))
        seconds = timed(lambda: herd("wait", herd("sweep", "sweep.yaml", "--detach").strip()))
        herd.require_succeeded(bench.jobs)
    return bench.jobs / seconds


def measure(bench: Bench) -> list[Row]:
    ours = max(gpuherd_rate(bench) for _ in range(bench.rounds))
    print(f"{'':28}{'trials':>7}{'a second':>10}")
    print(f"{'gpuherd':28}{bench.jobs:7}{ours:10.2f}")
    rows = []
    for name, (options, most) in {} if bench.alone else RAY_TUNE.items():
        count = min(bench.jobs, most)
        theirs = count / time_peer(bench, "ray_trials", count, *options)
        print(f"{name:28}{count:7}{theirs:10.2f}")
        ratio = ours / theirs
        target = f"at least {TARGET_RATIO} times"
        rows.append(Row("Empty trials a second", f"{ratio:.0f} times {name}", target, ratio >= TARGET_RATIO))
    return rows
