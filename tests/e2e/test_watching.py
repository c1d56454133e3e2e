"""The routes behind the portal and `top`: what they give, and that they give only what changed."""

import csv
import io
import os

import pytest
from cards import CONTEXT, foreign, hold, program
from harness import GIB, HOLD, kill, proc, wait_until
from port import Port, frames
from sweeps import native, start, until_counts


def first(stream, condition):
    return next(frame for frame in stream if condition(frame))


def states(frame):
    return {job["id"]: job["state"] for job in frame["jobs"]}


def test_the_overview_splits_a_card_and_says_what_waits(herd):
    herd.cards("24G")
    foreign(herd, 0, "memory=200M")
    hold(herd, herd.gate(), "2G", "--vram", "6G")
    herd("submit", "--from", "-", input="true\n" * 205)
    port = Port(herd)
    wait_until(lambda: port.get("/v1/overview")["gpus"][0]["tenants"][0]["used_bytes"] == 2 * GIB + CONTEXT)
    overview = port.get("/v1/overview")
    (card,) = overview["gpus"]
    assert (card["tenants"][0]["reserved_bytes"], card["foreign_bytes"]) == (6 * GIB, 200 << 20)
    assert (len(overview["jobs"]), overview["omitted_waiting"]) == (201, 5)
    assert "job 1" in overview["jobs"][1]["waiting"]["message"]


def test_a_driver_that_hangs_holds_up_no_news(herd):
    herd.cards("24G")
    port = Port(herd)
    assert wait_until(lambda: port.get("/v1/overview")["gpus"])
    herd.sim("set", "driver", "hang=yes")
    with port.send("/v1/live") as response:
        herd("run", "--gpus", 0, "true")
        stream = frames(response)
        first(stream, lambda frame: states(frame) == {1: "succeeded"})
        first(stream, lambda frame: frame["driver"]["state"] == "stalled")


def test_the_live_feed_sends_all_once_and_then_only_changes(herd):
    herd("run", "echo", "loss=nan")
    gate = herd.gate()
    port = Port(herd)
    with port.send("/v1/live") as response:
        stream = frames(response)
        whole = next(stream)
        assert (whole["whole"], states(whole)) == (True, {1: "succeeded"})
        assert (next(stream)["whole"], next(stream)["jobs"]) == (False, [])
        herd.submit(*gate.command)
        assert states(first(stream, lambda frame: "running" in states(frame).values())) == {2: "running"}
        with port.send("/v1/live") as late:
            assert states(next(frames(late))) == {1: "succeeded", 2: "running"}
        herd("submit", "--from", "-", input="true\n" * 50)
        first(stream, lambda frame: 1 in frame["gone"])


def test_the_daemon_sleeps_again_when_the_last_watcher_leaves(herd):
    herd.cards("24G")
    with Port(herd).send("/v1/live") as response:
        next(frames(response))
    pid = herd.daemon_pid()
    descriptors = f"/proc/{pid}/fd"

    def wakes():
        return [
            line
            for task in os.listdir(f"/proc/{pid}/task")
            for line in proc(pid, f"task/{task}/status").splitlines()
            if "ctxt" in line
        ], os.listdir(descriptors)

    def is_asleep():
        before = wakes()
        herd.execute(["sleep", "1.2"])  # Longer than the time between frames.
        return wakes() == before

    wait_until(is_asleep)


def test_ended_jobs_come_in_pages_the_latest_first(herd):
    for code in (0, 1, 0, 1, 0):
        herd("run", "sh", "-c", f"exit {code}", status=code)
    herd("wait", "--all")
    port = Port(herd)
    page = port.get("/v1/ended?limit=3")
    rest = port.get(f"/v1/ended?limit=3&before={page['next']}")
    assert (list(states(page)), list(states(rest)), rest["next"]) == ([5, 4, 3], [2, 1], None)
    assert list(states(port.get("/v1/ended?state=failed"))) == [4, 2]


def test_the_timeline_and_history_follow_a_card(herd):
    herd.cards("24G", "24G")
    herd("run", "--gpu-ids", 1, "--", *HOLD)
    herd("run", "--gpus", 0, "true")
    gate = herd.gate()
    herd.submit("--gpu-ids", 0, "--", *HOLD, "3G", "--work", "--until", gate.path)
    herd.until_logged(3, "GPU-")
    port = Port(herd)
    timeline = port.get("/v1/timeline")
    assert [(one["job"], one["gpus"], one["to"] is None) for one in timeline["spans"]] == [
        (1, [1], False),
        (3, [0], True),
    ]
    assert [one["job"] for one in port.get(f"/v1/timeline?since={timeline['revision']}")["spans"]] == [3]

    def busy_points():
        card = port.get("/v1/gpus/history")["gpus"][0]
        points = zip(card["at"], card["utilization"], card["used_bytes"], strict=True)
        return [at for at, load, used in points if load > 0 and used == 3 * GIB + CONTEXT][1:]

    latest = wait_until(busy_points)[-1]
    assert port.get(f"/v1/gpus/history?since={latest}")["gpus"][0]["at"][0] == latest
    assert port.get("/v1/gpus/history?seconds=86400")["step_seconds"] == 144


def test_a_log_is_served_in_pieces_byte_for_byte(herd):
    herd.submit("printf", r"0123\377\r6789")
    herd.until(1, "succeeded")
    herd.submit("--after", herd.submit(*herd.gate().command), "true")
    port = Port(herd)

    def piece(query, job=1):
        response = port.send(f"/v1/jobs/{job}/log?{query}")
        return int(response.headers["Log-From"]), response.read(), int(response.headers["Log-Size"])

    assert piece("") == piece("from=11") == (0, b"0123\xff\r6789", 10)
    assert piece("from=3&limit=2") == (3, b"3\xff", 10)
    assert piece("from=3&limit=2&tail=1") == piece("from=8&tail=1") == (8, b"89", 10)
    assert (piece("from=10"), piece("", job=3)) == ((10, b"", 10), (0, b"", 0))
    assert port.status("/v1/jobs/1/log?attempt=2") == port.status("/v1/jobs/9/log") == 404


def test_curves_grow_with_the_job_and_keep_their_extremes(herd):
    gate = herd.gate()
    lines = [
        f"step={step} eval/loss={ {777: 99, 4321: -99, 5000: 'nan'}.get(step, step % 7) }"
        for step in range(9000)
    ]
    (herd.work / "lines").write_text("\n".join(lines) + "\n")
    herd.submit("sh", "-c", f"head -1000 lines; {gate.shell}; tail -8000 lines")
    port = Port(herd)

    def curves():
        return port.get("/v1/curves?jobs=1,404&metric=eval%2Floss&points=20")["curves"]

    wait_until(lambda: [curve["count"] for curve in curves()] == [1000])
    gate.open()
    herd.until(1, "succeeded")
    (curve,) = curves()
    points = dict(zip(curve["steps"], curve["values"], strict=True))
    assert (curve["count"], len(points) <= 20) == (9000, True)
    assert {0: 0, 777: 99, 4321: -99, 5000: None, 8999: 4}.items() <= points.items()
    assert "eval/loss" in [metric["name"] for metric in port.get("/v1/jobs/1/curves")["metrics"]]


def test_a_jobs_memory_over_time_outlasts_the_job_and_the_daemon(herd):
    herd.cards("24G")
    gates = herd.gate(), herd.gate()
    source = "card = hold.Card()\n" + "".join(
        f"card.allocate(1 << 30)\nwhile not os.path.exists({str(gate.path)!r}): card.idle(0.02)\n"
        for gate in gates
    )
    herd.submit("--vram", "5G", "--", *program(source))
    for count, gate in enumerate(gates, 1):
        port = Port(herd)
        wait_until(
            lambda port=port, count=count: count * GIB + CONTEXT
            in port.get("/v1/jobs/1/curves")["usage"]["vram_bytes"]
        )
        kill(herd.daemon_pid())
        gate.open()
    herd.until(1, "succeeded")
    usage = Port(herd).get("/v1/jobs/1/curves")["usage"]
    assert {GIB + CONTEXT, 2 * GIB + CONTEXT} <= set(usage["vram_bytes"])
    assert (set(usage["share_bytes"]), usage["at"]) == ({5 * GIB}, sorted(usage["at"]))


def test_the_board_gives_only_the_trials_that_changed(herd):
    herd.cards("24G")
    gate = herd.gate()
    script = f"if [ ${{params.x}} = 3 ] || [ -e again ]; then {gate.shell}; fi; echo score=${{params.x}}"
    parameters = {"x": {"values": [1, 2, 3]}, "fixed": {"value": 7}}
    start(herd, native(herd, script, method="grid", parameters=parameters, concurrency=1))
    until_counts(herd, "s1", succeeded=2, running=1)
    port = Port(herd)
    board = port.get("/v1/sweeps/s1/board")
    assert [(one["name"], one["choices"]) for one in board["parameters"]] == [("x", [1, 2, 3])]
    assert [(one["values"], one["objectives"]) for one in board["trials"]] == [
        ([1], [1]),
        ([2], [2]),
        ([3], [None]),
    ]
    assert (board["ranking"], board["front"], board["gpu_seconds"]["spent"] > 0) == ([2, 1], None, True)

    def changes():
        answer = port.get(f"/v1/sweeps/s1/board?since={board['revision']}")
        return [(one["id"], one["state"]) for one in answer["trials"]], answer.get("ranking")

    assert changes() == ([(3, "running")], None)
    (herd.work / "again").touch()
    herd("retry", 2)
    assert changes() == ([(2, "waiting"), (3, "running")], [1])
    gate.open()
    herd("wait", "s1")
    assert changes() == ([(2, "succeeded"), (3, "succeeded")], [3, 2, 1])

    exported = port.send("/v1/sweeps/s1/export").read().decode()
    assert (exported, len(list(csv.DictReader(io.StringIO(exported))))) == (herd("export", "s1").stdout, 3)
    assert port.get("/v1/sweeps/s1/export?format=json") == herd.json("export", "s1")


@pytest.mark.parametrize(
    ("path", "cause"),
    [
        ("gpus/history?seconds=86401", "from 1 to 86400"),
        ("timeline?since=-1", "since=-1"),
        ("ended?state=lost%1B", "state"),
        ("overview?colour=red", "colour=red"),
        ("curves?jobs=1", "must have metric"),
        ("curves?metric=a&jobs=" + ",".join(["1"] * 201), "at most 200"),
        ("jobs/1/curves?points=2", "from 8 to 2000"),
        ("sweeps/s1/export?format=xml", "csv or json"),
    ],
    ids=lambda value: value[:20],
)
def test_a_bad_query_is_refused_with_its_cause(herd, path, cause):
    response = Port(herd).send(f"/v1/{path}")
    assert (response.status, cause in response.read().decode()) == (400, True)
