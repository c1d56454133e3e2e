"""Sets the daemon's threads to work at the same time. `./dev race` runs this under ThreadSanitizer."""

from concurrent.futures import ThreadPoolExecutor

from checkout import make_checkout
from port import Port
from sweeps import native, start, trials

CURVE = "for epoch in 1 2 3 4; do echo epoch=$epoch score=${params.x}; sleep 0.02; done"
VIEWS = ["overview", "timeline", "ended", "gpus/history", "curves?jobs=1,2,3&metric=score"] + [
    f"sweeps/{sweep}/{view}"
    for sweep in ("s1", "s2")
    for view in ("board", "points", "results", "export?format=json")
]


def test_two_sweeps_finish_under_watchers_and_the_daemon_stops_in_the_middle_of_a_third(herd):
    herd.cards("24G", "24G")
    folder = make_checkout(herd, {"train.sh": ""})
    keys = {"startup_trials": 3, "early_terminate": "asha", "concurrency": 2, "resources": {"vram": "2G"}}
    start(herd, native(herd, CURVE, method="tpe", run_cap=12, **keys), "--snapshot", cwd=folder)
    start(herd, native(herd, CURVE, method="gp", run_cap=8, **keys), cwd=folder)
    port = Port(herd)

    with port.send("/v1/live"), port.send("/v1/events"), ThreadPoolExecutor(4) as pool:
        waiter = herd.popen("wait", "s1", "s2")
        while waiter.poll() is None:
            assert all(pool.map(port.get, [f"/v1/{view}" for view in VIEWS]))
        assert (len(trials(herd, "s1")), len(trials(herd, "s2"))) == (12, 8)

        start(herd, native(herd, CURVE, method="tpe", run_cap=6, warm_start="s1", **keys), cwd=folder)
        herd("daemon", "stop")
    herd("wait", "s3")
    assert {trial["state"] for trial in trials(herd, "s3")} <= {"succeeded", "pruned"}
