"""Which simulated card a job gets, and what it is told while it gets none."""

import os
import shlex
from collections import Counter

import pytest
from cards import (
    CONTEXT,
    failed_allocations,
    foreign,
    gpus,
    hold,
    occupy,
    refusal,
    until_card,
    uuid_of,
    why_waiting,
)
from harness import GIB, HOLD, MIB, alive, wait_until
from sweeps import SCORE, native, start, trials, until_counts

SHOW_DEVICES = ["sh", "-c", 'echo "$CUDA_DEVICE_ORDER [${CUDA_VISIBLE_DEVICES-unset}]"']


# Whole cards and shares


def test_a_job_takes_a_whole_card_and_the_next_waits_for_it(herd):
    herd.cards("24G")
    gate = herd.gate()
    first = hold(herd, gate, "1G")
    second = herd.submit("--", *HOLD)

    reason = "needs a whole GPU; GPU 0 is held by job 1"
    assert why_waiting(herd, second) == reason
    assert reason in herd("ls").stdout and reason in herd("show", second).stdout
    assert (first["gpus"], first["reserved_vram_bytes"]) == ([0], 24 * GIB)
    gate.open()
    herd("wait", 1, second)
    assert herd.sim_cards()[0]["peak_contexts"] == 1


def test_a_job_sees_its_own_cards_and_no_others(herd):
    herd.cards("8G", "8G", "8G")
    occupy(herd, herd.gate())
    assert herd("run", "--", *SHOW_DEVICES).stdout == "PCI_BUS_ID [1]\n"
    assert herd("run", "--gpus", 2, "--", *SHOW_DEVICES).stdout == "PCI_BUS_ID [1,2]\n"
    assert herd("run", "--gpus", 0, "--", *SHOW_DEVICES).stdout.endswith("[]\n")
    assert "CUDA_ERROR_NO_DEVICE" in herd("run", "--gpus", 0, "--", *HOLD, status=1).stderr


def test_the_cards_name_the_job_of_each_process_and_its_memory(herd):
    herd.cards("24G")
    gate = herd.gate()
    stranger = foreign(herd, 0, "memory=1G")
    job = hold(herd, gate, "5G")["id"]

    card = until_card(herd, 0, used_bytes=6 * GIB + CONTEXT, jobs=[job])
    assert {process["job"]: process["bytes"] for process in card["processes"]} == {
        job: 5 * GIB + CONTEXT,
        None: GIB,
    }
    assert str(stranger) in herd("gpus").stdout
    gate.open()
    assert herd.until(job, "succeeded")["peak_vram_bytes"] == 5 * GIB + CONTEXT


@pytest.mark.parametrize("share", ["8G", "8GB", "8192MiB", "33%"])
def test_jobs_with_a_stated_size_share_a_card_until_it_is_full(herd, share):
    herd.cards("24G")
    first, others = herd.gate(), herd.gate()
    for gate in (first, others, others):
        hold(herd, gate, "7G", "--vram", share)
    fourth = herd.submit("--vram", share, "--", *HOLD, "7G")

    assert "free beside jobs 1, 2 and 3" in why_waiting(herd, fourth)
    first.open()
    herd("wait", fourth)
    assert (herd.sim_cards()[0]["peak_contexts"], failed_allocations(herd)) == (3, 0)


def test_a_percentage_is_of_the_card_that_the_job_gets(herd):
    herd.cards("8G", "40G")
    gate = herd.gate()
    jobs = [occupy(herd, gate, "--vram", "25%", "--gpu-ids", index) for index in (0, 1)]
    assert [job["reserved_vram_bytes"] for job in jobs] == [2 * GIB, 10 * GIB]


@pytest.mark.parametrize(
    ("first", "second"),
    [([], ["--vram", "1G"]), (["--vram", "1G"], []), (["--vram", "auto"], ["--vram", "1G"])],
    ids=["whole-then-share", "share-then-whole", "auto-then-share"],
)
def test_a_job_of_unknown_size_never_shares_though_it_holds_nothing_yet(herd, first, second):
    herd.cards("24G")
    occupy(herd, herd.gate(), *first)
    assert "GPU 0 is held by job 1" in why_waiting(herd, herd.submit(*second, "--", "true"))
    assert gpus(herd)[0]["used_bytes"] == 0


def test_jobs_that_allocate_late_hold_their_place_from_the_start(herd):
    herd.cards("24G", "24G")
    data_is_read = herd.gate()
    line = shlex.join([*HOLD, str(10 * GIB - CONTEXT), "--after", str(data_is_read.path), "--seconds", "0.2"])
    herd("submit", "--vram", "10G", "--from", "-", input=f"{line}\n" * 8)

    herd.until(4, "running")
    assert why_waiting(herd, 5).startswith("needs 10 GiB; GPU 0 has 4 GiB free beside jobs")
    assert Counter(job["state"] for job in herd.json("ls")) == {"running": 4, "waiting": 4}
    assert [(len(card["jobs"]), card["used_bytes"]) for card in gpus(herd)] == [(2, 0), (2, 0)]
    data_is_read.open()
    herd("wait", *range(1, 9))
    assert failed_allocations(herd) == 0


def test_a_job_past_its_reservation_counts_by_what_it_holds(herd):
    herd.env["GPUHERD_CAP"] = "off"
    herd.cards("24G")
    hold(herd, herd.gate(), str(20 * GIB - CONTEXT), "--vram", "2G")
    until_card(herd, 0, free_bytes=4 * GIB)
    assert "has 4 GiB free beside job 1" in why_waiting(herd, herd.submit("--vram", "6G", "--", "true"))


def test_the_drivers_reserve_is_neither_offered_nor_counted_as_use(herd):
    herd.cards("24G", "reserve=512M")
    card = gpus(herd)[0]
    assert (card["total_bytes"], card["used_bytes"], card["busy"]) == (24 * GIB, 0, False)
    assert card["free_bytes"] == 24 * GIB - 512 * MIB
    assert "23.5 GiB" in refusal(herd, "--vram", "24G")
    herd("run", "--vram", "23.5G", "--", *HOLD, card["free_bytes"] - CONTEXT)


# Ranking and order


def test_an_empty_card_comes_before_a_shared_one_and_then_the_tightest_fit(herd):
    herd.cards("24G", "24G")
    gate = herd.gate()
    placed = [occupy(herd, gate, "--vram", size)["gpus"] for size in ("4G", "16G", "6G", "6G")]
    assert placed == [[0], [1], [1], [0]]


@pytest.mark.parametrize("link", ["nvlink=1", "switch=1"])
def test_a_job_with_several_cards_gets_those_with_the_closest_links(herd, link):
    herd.cards(*["16G"] * 4)
    for card in (1, 3):
        herd.sim("set", card, link)
    done = herd("run", "--gpus", 2, "--", *HOLD, "--device", 0, "--device", 1)
    assert done.stdout.split() == [uuid_of(1), uuid_of(3)]


def test_a_job_with_several_cards_gets_all_of_them_or_none(herd):
    herd.cards("16G", "16G")
    gate = herd.gate()
    occupy(herd, gate)
    wide = herd.submit("--gpus", 2, "--", "true")

    assert why_waiting(herd, wide) == "needs 2 whole GPUs, and only 1 can take it; GPU 0 is held by job 1"
    assert gpus(herd)[1]["jobs"] == []
    gate.open()
    assert herd.until(wide, "succeeded")["gpus"] == [0, 1]


def test_a_card_goes_to_the_highest_priority_and_then_to_the_oldest(herd):
    herd.cards("16G")
    gate = herd.gate()
    occupy(herd, gate)
    for name, priority in [("low", -1), ("old", 0), ("young", 0), ("high", 5), ("raised", 0)]:
        last = herd.submit(f"--priority={priority}", "--", "sh", "-c", f"echo {name} >>order")
    herd("set", last, "--priority", 9)
    gate.open()
    herd("wait", "--all")
    assert (herd.work / "order").read_text().split() == ["raised", "high", "old", "young", "low"]


def test_a_small_job_may_pass_one_that_is_blocked(herd):
    herd.cards("24G")
    occupy(herd, herd.gate(), "--vram", "12G")
    blocked = herd.submit("--vram", "20G", "--", "true")
    herd("run", "--vram", "4G", "--", "true")
    assert "needs 20 GiB" in why_waiting(herd, blocked)
    herd("set", blocked, "--vram", "10G")
    herd("wait", blocked)


# Choosing cards


@pytest.mark.parametrize("name", ["2", uuid_of(2), uuid_of(2)[:12]])
def test_a_card_can_be_named_by_index_or_uuid(herd, name):
    herd.cards("8G", "8G", "8G")
    occupy(herd, herd.gate(), "--gpu-ids", name)
    reason = why_waiting(herd, herd.submit("--gpu-ids", name, "--", "true"))
    assert reason == "needs a whole GPU; GPU 2 is held by job 1"


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (
            ["--vram", "60G"],
            "needs 60 GiB of GPU memory, but this machine has no GPU with more than 40 GiB",
        ),
        (["--gpus", 3], "needs 3 GPUs, but this machine has 2"),
        (["--gpus", 2, "--vram", "20G"], "only 1 that large"),
        (["--gpu-ids", 7], "there is no GPU 7"),
        (["--gpu-ids", 1, "--vram", "20G"], "--gpu-ids allows no GPU with more than 16 GiB"),
    ],
)
def test_what_no_card_here_could_ever_meet_is_refused_at_once(herd, options, cause):
    herd.cards("40G", "16G")
    assert cause in refusal(herd, *options)


def test_a_sweep_keeps_to_the_callers_device_list_though_the_daemon_ran_before(herd):
    herd.cards(*["16G"] * 4)
    herd("daemon", "start")
    gate = herd.gate()
    file = native(herd, f"{shlex.join(HOLD)} --until {gate.path}; {SCORE}", run_cap=5, resources={"gpus": 1})
    sweep = start(herd, file, env={"CUDA_VISIBLE_DEVICES": "3,1"})

    until_counts(herd, sweep, running=2)
    gate.open()
    assert herd.until(sweep, "finished")["counts"]["succeeded"] == 5
    assert [card["contexts_opened"] > 0 for card in herd.sim_cards()] == [False, True, False, True]


def test_more_cards_than_the_callers_device_list_has_are_refused_by_its_name(herd):
    herd.cards(*["16G"] * 4)
    env = {"CUDA_VISIBLE_DEVICES": "3,1"}
    assert "needs 3 GPUs, but CUDA_VISIBLE_DEVICES=3,1 allows 2" in refusal(herd, "--gpus", 3, env=env)
    assert "CUDA_VISIBLE_DEVICES" in herd("sweep", native(herd), "--gpus", 3, env=env, status=2).stderr
    assert "CUDA_VISIBLE_DEVICES" in refusal(herd, env={"CUDA_VISIBLE_DEVICES": ""})


def test_the_device_list_of_the_shell_that_started_the_daemon_binds_nobody_else(herd):
    herd.cards("16G", "16G")
    gate = herd.gate()
    assert occupy(herd, gate, env={"CUDA_VISIBLE_DEVICES": "1"})["gpus"] == [1]
    assert occupy(herd, gate)["gpus"] == [0]


def test_a_job_computes_on_the_card_that_it_is_said_to_have_whatever_cudas_order(herd):
    herd.cards("8G", "48G")
    herd.sim("set", 1, "speed=9")
    herd.env["CUDA_DEVICE_ORDER"] = "FASTEST_FIRST"
    assert herd.execute(HOLD).stdout.strip() == uuid_of(1), "CUDA's own first card should be the large one"

    job = hold(herd, herd.gate(), "29G", "--vram", "30G")
    assert (job["gpus"], herd.logs(job["id"]).strip()) == ([1], uuid_of(1))
    assert [card["jobs"] for card in gpus(herd)] == [[], [job["id"]]]


# Work that gpuherd did not start


@pytest.mark.parametrize("options", [[], ["--use-busy-gpus"]])
def test_a_job_waits_for_memory_that_a_server_holds_and_starts_when_it_exits(herd, options):
    herd.cards("40G")
    gate = herd.gate()
    server = herd.spawn([*HOLD, 18 * GIB - CONTEXT, "--until", gate.path], env={"GPUHERD_HOME": None})
    server.stdout.readline()
    job = herd.submit("--vram", "30G", *options, "--", *HOLD, "29G")

    reason = why_waiting(herd, job)
    assert "needs 30 GiB" in reason and "22 GiB free" in reason and f"process {server.pid}" in reason
    gate.open()
    herd("wait", job)
    assert failed_allocations(herd) == 0


def test_a_desktop_only_takes_its_memory_off_a_sweeps_card(herd):
    herd.cards("12G")
    foreign(herd, 0, "kind=graphics", "memory=400M", "load=3")
    foreign(herd, 0, "kind=graphics", "memory=500M", "load=2")
    gate = herd.gate()
    sweep = start(herd, native(herd, f"{shlex.join(HOLD)} 10G --until {gate.path}; {SCORE}", run_cap=2))

    until_counts(herd, sweep, running=1, waiting=1)
    assert herd.show(1)["reserved_vram_bytes"] == 12 * GIB - 900 * MIB
    assert why_waiting(herd, 2) in herd("ls").stdout
    card = gpus(herd)[0]
    assert not card["busy"]
    assert [process["job"] for process in card["processes"] if process["kind"] == "graphics"] == [None, None]
    gate.open()
    herd("wait", sweep)
    assert [(trial["state"], trial["findings"]) for trial in trials(herd)] == [("succeeded", [])] * 2


@pytest.fixture
def another_accounts_pid(herd):
    if os.geteuid() == 0:
        return herd.spawn(["sleep", "infinity"], user=65534, cwd="/", env={"GPUHERD_HOME": None}).pid
    if os.stat("/proc/1").st_uid == os.geteuid():
        pytest.skip("needs a process of another account")
    return 1


@pytest.mark.parametrize(
    ("owner", "settings", "busy"),
    [
        ("own", ["memory=5G"], False),
        ("own", ["memory=7G"], True),
        ("own", ["memory=1G", "load=80"], True),
        ("own", ["memory=7G", "load=80", "kind=graphics"], False),
        ("other", ["memory=200M"], False),
        ("other", ["memory=300M"], True),
    ],
    ids=["idle-notebook", "over-a-quarter", "working", "graphics", "others-little", "others-much"],
)
def test_what_makes_a_card_busy(herd, request, owner, settings, busy):
    herd.cards("24G")
    pid = os.getpid() if owner == "own" else request.getfixturevalue("another_accounts_pid")
    foreign(herd, 0, f"pid={pid}", *settings)
    job = herd.submit("--", "true")

    assert gpus(herd)[0]["busy"] == busy
    if busy:
        reason = why_waiting(herd, job)
        assert f"GPU 0 is busy with process {pid}" in reason and "--use-busy-gpus" in reason
        assert (f"of {gpus(herd)[0]['processes'][0]['owner']})" in reason) == (owner == "other")
        herd.sim("end", pid)
    herd("wait", job)


def test_a_job_that_may_use_busy_cards_takes_them_last_and_only_what_is_free(herd):
    herd.cards("24G", "8G")
    foreign(herd, 0, "memory=2G", "load=90")
    gate = herd.gate()
    jobs = [occupy(herd, gate, "--use-busy-gpus") for _ in range(2)]
    assert [(job["gpus"], job["reserved_vram_bytes"]) for job in jobs] == [([1], 8 * GIB), ([0], 22 * GIB)]


def test_our_own_working_job_does_not_make_its_card_busy(herd):
    herd.cards("24G")
    herd.submit("--vram", "12G", "--", *HOLD, "10G", "--work", "--until", herd.gate().path)
    wait_until(lambda: gpus(herd)[0]["utilization"] > 50, "the card to be working")
    assert not gpus(herd)[0]["busy"]
    herd("run", "--vram", "8G", "--", *HOLD, "7G")


@pytest.mark.parametrize(
    "setting",
    [("driver", "processes=hidden"), ("driver", "pid-offset=5000000"), ("0", "unsupported=processes")],
    ids=["empty-lists", "host-pids", "no-lists"],
)
def test_where_the_driver_hides_processes_the_cards_totals_still_place_jobs(herd, setting):
    herd.cards("24G")
    herd.sim("set", *setting)
    foreign(herd, 0, "memory=4G")
    gate = herd.gate()
    first = hold(herd, gate, "9G", "--vram", "10G")["id"]

    until_card(herd, 0, free_bytes=10 * GIB, busy=False)
    assert herd.show(first)["vram_bytes"] == 9 * GIB + CONTEXT
    hold(herd, gate, "5G", "--vram", "6G")
    third = herd.submit("--vram", "6G", "--", *HOLD, "5G")
    assert "has 4 GiB free" in why_waiting(herd, third)
    foreign(herd, 0, "memory=3.5G")
    until_card(herd, 0, free_bytes=2 * GIB)
    gate.open()
    herd("wait", first, third)
    assert failed_allocations(herd) == 0


# Modes


def test_a_card_in_exclusive_mode_is_never_shared(herd):
    herd.cards("24G", "mode=exclusive")
    gate = herd.gate()
    stranger = foreign(herd, 0, "memory=100M")
    jobs = [
        herd.submit("--vram", "2G", "--use-busy-gpus", "--", *HOLD, "--until", gate.path) for _ in range(2)
    ]

    assert f"exclusive mode and open in process {stranger}" in why_waiting(herd, jobs[0])
    herd.sim("end", stranger)
    herd.until(jobs[0], "running")
    assert "held by job 1" in why_waiting(herd, jobs[1])
    assert gpus(herd)[0]["exclusive"]
    gate.open()
    herd("wait", *jobs)


@pytest.mark.parametrize(("setting", "cause"), [("mode=prohibited", "prohibited"), ("mig=yes", "mig")])
def test_a_card_that_admits_no_job_is_listed_as_unusable_and_gets_none(herd, setting, cause):
    herd.cards("80G", "8G")
    herd.sim("set", 0, setting)
    card = gpus(herd)[0]
    assert card["state"] == "unusable" and cause in card["message"].lower()
    assert card["message"] in herd("gpus").stdout

    assert occupy(herd, herd.gate())["gpus"] == [1]
    assert card["message"] in why_waiting(herd, herd.submit("--", "true"))
    assert card["message"] in refusal(herd, "--gpu-ids", 0)
    assert card["message"] in refusal(herd, "--gpus", 2)


# Memory left behind


def test_a_leftover_loader_is_ended_and_the_next_trial_waits_for_its_memory(herd):
    herd.cards("10G", "release=3s")
    loader = f"setsid {shlex.join(HOLD)} 6G --until never"
    script = f"""
        {loader} >ready-${{trial.id}} &
        echo $! >>loaders
        until [ -s ready-${{trial.id}} ] || ! kill -0 $!; do sleep 0.05; done
        [ -s ready-${{trial.id}} ] && {SCORE}"""
    sweep = start(herd, native(herd, script, run_cap=2))

    first = herd.until(wait_until(lambda: trials(herd))[0]["id"], "succeeded")
    assert "left 1 process behind" in first["notes"][0]
    assert "left 1 process behind" in herd("show", 1).stdout
    assert herd.until(sweep, "finished")["counts"]["succeeded"] == 2
    assert failed_allocations(herd) == 0
    assert not any(map(alive, (herd.work / "loaders").read_text().split()))


def test_memory_that_the_driver_has_yet_to_free_is_the_reason_for_a_wait(herd):
    herd.cards("10G", "release=20s")
    gate = herd.gate()
    hold(herd, gate, 6 * GIB - CONTEXT)
    second = herd.submit("--", *HOLD, "6G")
    gate.open()
    herd.until(1, "succeeded")
    assert why_waiting(herd, second) == "needs a whole GPU; GPU 0 is still releasing 6 GiB of an ended job"
