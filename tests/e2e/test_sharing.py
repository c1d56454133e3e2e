"""`--vram auto`: what it learns, when it shares a card, and whom it suspends."""

import re
import shlex
import shutil
import sys
import time
from collections import Counter
from pathlib import Path

import pytest
from cards import CONTEXT, failed_allocations, gpus, hold, why_waiting
from harness import GIB, MIB, PATIENCE, ROOT, alive, kill, shared, stat_of, wait_until
from sweeps import most_at_once, native, start, trials, until_counts, until_message, use_nni, write

UNMEASURED = "it runs alone, since no run like it has yet succeeded"
QUIET = ("--shows", "nothing", "--steps", 20)
GAINS = ("--load", 100)
LOSES = ("--load", 100, "--thrashes")

by_either_rate = pytest.mark.parametrize("shows", ["reports", "bar"])


@pytest.fixture(autouse=True)
def one_card(herd):
    herd.env |= {"GPUHERD_SAMPLE_INTERVAL": "100ms", "PYTHONPATH": str(ROOT / "sim")}
    herd.cards("24G")


def paced(size, *options):
    return [sys.executable, str(Path(__file__).with_name("paced_trial.py")), size, *map(str, options)]


def sweep_of(herd, command, count, *options, **keys):
    return start(herd, native(herd, command=command, run_cap=count, **keys), *options)


def auto(herd, command, *options, **keywords):
    return herd.submit("--vram", "auto", *options, "--", *command, **keywords)


def keep(herd, *jobs, phase="stay"):
    for job in jobs:
        (herd.work / f"{phase}-{job}").touch()


def release(herd, phase="stay"):
    for file in herd.work.glob(f"{phase}-*"):
        file.unlink()


def grow(herd, job, size):
    with (herd.work / f"more-{job}").open("a") as file:
        print(size, file=file)


def until_waiting_says(herd, job, text):
    def message():
        said = herd.until(job, "waiting")["waiting"]["message"]
        return text in said and said

    return wait_until(message, lambda: f"job {job} to say {text!r}: {herd.show(job)}")


def until_sharing(herd, condition):
    def tally():
        sharing = herd.show("s1")["sharing"]
        return sharing and condition(sharing) and sharing

    return wait_until(tally, lambda: f"a measurement: {herd.show('s1')}")


def pid_of(herd, job):
    return int(re.search(r"process (\d+)", herd.until_logged(job, "allocated"))[1])


def is_stopped(pid):
    return stat_of(pid)[:1] == ["T"]


def until_more_steps(log, count):
    """Waits on the file itself, since a command would start a daemon."""
    size = len(Path(log).read_bytes().splitlines())
    wait_until(lambda: len(Path(log).read_bytes().splitlines()) >= size + count, f"{count} more steps")


def page_of(herd, id):
    return " ".join(herd("show", id).stdout.split())


def finish(herd, sweep="s1"):
    """The sweep's trials, each of which has succeeded at its first attempt."""
    release(herd)
    herd.until(sweep, "finished")
    jobs = trials(herd, sweep)
    assert [(job["state"], len(job["attempts"])) for job in jobs] == [("succeeded", 1)] * len(jobs)
    return jobs


def test_a_real_experiment_shares_its_card_and_loses_only_the_trials_that_fit_nowhere(herd):
    sample = shared("samples/resnest")
    use_nni(herd)
    for name in ("config.yml", "search_space.json"):
        shutil.copyfile(sample / name, herd.work / name)
    write(herd, "scripts/train.sh", f'exec python3 "{ROOT}/bench/resnest_trial.py" 1.5\n')
    sweep = herd.json("sweep", "config.yml", "--trials", 10, "--seed", 2, timeout=5 * PATIENCE)

    ends = {(job["params"]["batch_size"] == 512, job["state"], job["verdict"]) for job in trials(herd)}
    assert ends == {(False, "succeeded", None), (True, "failed", "too-big")}
    assert (sweep["state"], len(trials(herd))) == ("finished", 10)
    assert sweep["sharing"]["most_on_a_card"] > 1
    assert herd.sim_cards()[0]["peak_contexts"] > 1


# Footprints


def test_the_first_trial_runs_alone_and_later_ones_share_by_its_peak(herd):
    keep(herd, 1, 2, 3)
    sweep_of(herd, paced("6G", *QUIET), 3)
    herd.until_logged(1, "allocated")
    assert UNMEASURED in why_waiting(herd, 2)

    (herd.work / "stay-1").unlink()
    until_counts(herd, "s1", succeeded=1, running=2)
    peak = herd.show(1)["peak_vram_bytes"]
    assert peak == 6 * GIB + CONTEXT
    assert all(peak < herd.show(job)["reserved_vram_bytes"] < 1.25 * peak for job in (2, 3))
    finish(herd)


def test_a_footprint_outlives_the_daemon_and_serves_the_next_sweep_with_a_wider_margin(herd):
    sweep_of(herd, paced("4G", *QUIET), 1)
    (first,) = finish(herd)
    herd("daemon", "stop")

    keep(herd, 2, 3)
    sweep_of(herd, paced("4G", *QUIET), 2)
    until_counts(herd, "s2", running=2)
    assert all(1.5 <= herd.show(job)["reserved_vram_bytes"] / first["peak_vram_bytes"] < 2 for job in (2, 3))
    finish(herd, "s2")


@pytest.mark.parametrize("size", ["4G", "${params.gib}G"])
def test_a_trials_footprint_serves_a_plain_job_with_its_command_but_only_in_its_folder(herd, size):
    sweep_of(herd, paced(size, *QUIET), 1, parameters={"gib": {"values": [4]}})
    finish(herd)
    herd("daemon", "stop")

    keep(herd, 2, 3)
    for _ in range(2):
        herd.until(auto(herd, paced("4G", *QUIET)), "running")
    (herd.work / "elsewhere").mkdir()
    stranger = auto(herd, paced("4G", *QUIET), cwd=herd.work / "elsewhere")
    assert UNMEASURED in until_waiting_says(herd, stranger, "needs a whole GPU")
    release(herd)
    herd("wait", 2, 3, stranger)


def test_a_trial_far_outside_what_was_seen_runs_alone(herd):
    keep(herd, 2, 3)
    sizes = {"mib": {"values": [256, 320, 384, 8192]}}
    sweep_of(herd, paced("${params.mib}M", *QUIET), 4, method="grid", parameters=sizes)
    until_counts(herd, "s1", succeeded=1, running=2, waiting=1)
    assert herd.show(4)["params"] == {"mib": 8192}
    assert UNMEASURED in why_waiting(herd, 4)
    *near, far = finish(herd)
    assert far["started_at"] >= max(job["ended_at"] for job in near)
    assert far["reserved_vram_bytes"] == 24 * GIB


def test_a_trial_is_held_back_until_the_ram_that_such_trials_take_is_free(herd):
    # Only the daemon's own mount namespace sees these figures.
    def set_available(mebibytes):
        with (herd.work / "meminfo").open("r+") as file:
            file.write(f"MemTotal: 16777216 kB\nMemAvailable: {1024 * mebibytes:8} kB\n")

    write(herd, "meminfo", "")
    set_available(60)
    script = 'mount --bind meminfo /proc/meminfo && exec "$@"'
    private = ["unshare", "--user", "--map-root-user", "--mount", "sh", "-c", script, "sh"]
    herd.execute([*private, *herd.launcher, "daemon", "start"])

    keep(herd, 2, 3)
    sweep_of(herd, paced("1G", *QUIET, "--ram", "100M"), 3)
    until_counts(herd, "s1", succeeded=1, running=1, waiting=1)
    assert herd.show(1)["peak_ram_bytes"] > 100 * MIB
    assert re.match(r"needs about 1\d\d(\.\d+)? MiB of RAM", herd.until_waiting(3, "mem"))
    set_available(4096)
    herd.until(3, "running")
    finish(herd)


def test_what_a_job_holds_before_it_allocates_is_neither_learned_nor_taken_for_room(herd):
    herd.cards("24G", "24G")
    line = shlex.join(paced(str(10 * GIB - CONTEXT), *QUIET))
    keep(herd, *range(1, 12), phase="reading")
    herd("submit", "--vram", "auto", "--from", "-", input=f"{line}\n" * 11)

    for job in (1, 2):
        wait_until(lambda job=job: herd.show(job)["peak_vram_bytes"] == CONTEXT, "a reading of its context")
    assert UNMEASURED in why_waiting(herd, 3)
    herd("cancel", 1)
    herd.until_logged(3, "opened")
    assert UNMEASURED in why_waiting(herd, 4)

    for job in (2, 3):
        (herd.work / f"reading-{job}").unlink()
    herd("wait", 2, 3)
    for job in range(4, 8):
        herd.until_logged(job, "opened")
    assert why_waiting(herd, 8).startswith("needs about 10.")
    assert Counter(job["state"] for job in herd.json("ls") if job["id"] > 3) == {"running": 4, "waiting": 4}
    assert [(len(card["jobs"]), card["used_bytes"]) for card in gpus(herd)] == [(2, 2 * CONTEXT)] * 2
    release(herd, "reading")
    herd("wait", *range(4, 12))
    assert failed_allocations(herd) == 0


@pytest.mark.parametrize("cap", ["on", "off"])
@pytest.mark.parametrize("setting", ["processes=hidden", "pid-offset=4200000"])
def test_where_the_driver_names_no_process_footprints_are_learned_and_no_job_is_accused(herd, setting, cap):
    herd.env["GPUHERD_CAP"] = cap
    herd.sim("set", "driver", setting)
    keep(herd, 2, 3)
    sweep_of(herd, paced("9G", *QUIET), 6)
    until_counts(herd, "s1", succeeded=1, running=2, waiting=1)
    for job in (2, 3):
        herd.until_logged(job, "allocated")
    assert herd.show(1)["peak_vram_bytes"] == 9 * GIB + CONTEXT
    assert "beside jobs 2 and 3" in why_waiting(herd, 4)
    assert not gpus(herd)[0]["busy"]
    assert [job["findings"] for job in finish(herd)] == [[]] * 6
    assert failed_allocations(herd) == 0


# The cap


def test_an_auto_job_may_grow_into_all_that_is_unreserved_but_not_into_a_neighbours_share(herd):
    herd("wait", auto(herd, paced("4G", *QUIET)))
    gate = herd.gate()
    neighbour = hold(herd, gate, "1G", "--vram", "10G")["id"]
    keep(herd, 3)
    herd.until_logged(auto(herd, paced("4G", *QUIET)), "allocated")

    grow(herd, 3, "9G")
    herd.until_logged(3, "took 9G more")
    grow(herd, 3, "2G")
    until_waiting_says(herd, 3, "it runs alone, since it was crowded out")
    assert failed_allocations(herd) == 0  # The card had the room, so it was the cap that refused.
    gate.open()
    release(herd)
    herd("wait", neighbour, 3)


def test_a_trial_past_its_part_of_the_spare_memory_is_run_again_alone_and_succeeds(herd):
    keep(herd, 2, 3)
    sweep_of(herd, paced("4G", *QUIET), 3)
    until_counts(herd, "s1", succeeded=1, running=2)
    herd.until_logged(3, "allocated")
    grow(herd, 3, "6G")
    herd.until_logged(3, "took 6G more")
    grow(herd, 3, "7G")
    until_waiting_says(herd, 3, "it runs alone, since it was crowded out")
    assert failed_allocations(herd) == 0

    release(herd)
    assert herd.until("s1", "finished")["counts"]["succeeded"] == 3
    _, neighbour, trial = trials(herd)
    assert [attempt["verdict"] for attempt in trial["attempts"]] == ["crowded-out", None]
    assert len(neighbour["attempts"]) == 1 and trial["started_at"] >= neighbour["ended_at"]
    assert trial["peak_vram_bytes"] == 17 * GIB + CONTEXT


# Whether sharing pays


@by_either_rate
def test_trials_that_gain_by_sharing_a_fully_used_card_stay_together(herd, shows):
    keep(herd, 2, 3)
    sweep_of(herd, paced("4G", *GAINS, "--shows", shows), 3)
    sharing = until_sharing(herd, lambda sharing: sharing["paid"] + sharing["did_not_pay"])
    assert (sharing["paid"], sharing["did_not_pay"], sharing["most_on_a_card"]) == (1, 0, 2)
    assert f"ran {sharing['speed']:.2f} times as fast as one after the other" in page_of(herd, "s1")

    pids = [pid_of(herd, job) for job in (2, 3)]
    wait_until(lambda: not any(map(is_stopped, pids)) and gpus(herd)[0]["utilization"] >= 90, "both to work")
    assert [herd.show(job)["suspended"] for job in (2, 3)] == [False, False]
    finish(herd)


@by_either_rate
def test_trials_that_lose_by_sharing_take_turns_and_later_ones_are_not_paired(herd, shows):
    keep(herd, 2, 3)
    sweep_of(herd, paced("4G", *LOSES, "--shows", shows), 5)
    sharing = until_sharing(herd, lambda sharing: sharing["paid"] + sharing["did_not_pay"])
    assert (sharing["paid"], sharing["did_not_pay"]) == (0, 1)
    senior, newcomer = pid_of(herd, 2), pid_of(herd, 3)
    wait_until(lambda: is_stopped(newcomer) and not is_stopped(senior), "the newcomer's suspension")
    assert (herd.show(3)["state"], herd.show(3)["suspended"]) == ("running", True)
    assert "suspended" in page_of(herd, 3) and "suspended" in herd("ls").stdout
    until_message(herd, "s1", "sharing did not pay")

    assert most_at_once(finish(herd)[2:]) == 1
    assert "Sharing did not pay in 1 measurement" in page_of(herd, "s1")


def test_trials_that_show_no_rate_share_a_card_that_is_under_half_used_and_no_further(herd):
    keep(herd, 2, 3, 4)
    sweep_of(herd, paced("1G", "--shows", "nothing", "--load", 40), 4)
    until_counts(herd, "s1", succeeded=1, running=2, waiting=1)
    until_waiting_says(herd, 4, "% used, and too few reports remain")
    assert "joined a card that was under half used" in page_of(herd, "s1")
    finish(herd)


def test_trials_that_leave_the_card_idle_do_not_wait_out_each_others_slow_start(herd):
    keep(herd, 1, 2, 3, phase="reading")
    sweep_of(herd, paced("1G", "--steps", 30), 3)
    herd.until_logged(1, "opened")
    time.sleep(2)
    (herd.work / "reading-1").unlink()
    until_counts(herd, "s1", succeeded=1, running=2)
    release(herd, "reading")
    finish(herd)


def test_trials_that_show_no_rate_do_not_share_a_well_used_card(herd):
    sweep_of(herd, paced("1G", "--shows", "nothing", *GAINS), 3)
    assert most_at_once(finish(herd)) == 1
    assert "too few reports remain to measure whether sharing pays" in page_of(herd, "s1")


@pytest.mark.parametrize("habits", [QUIET, GAINS], ids=["idle", "measured"])
def test_at_most_four_trials_share_a_card(herd, habits):
    keep(herd, *range(2, 7))
    sweep_of(herd, paced("1G", *habits), 6)
    until_message(herd, "s1", "has 4 jobs, the most that share a card")
    assert gpus(herd)[0]["jobs"] == [2, 3, 4, 5]
    assert most_at_once(finish(herd)) == 4


# Suspension


def suspend_job_3(herd, *options):
    """Returns the pid of job 3, once that is suspended for as long as job 2 stays."""
    command = paced("4G", *LOSES)
    keep(herd, 2, 3)
    for own_options in ((), (), options, ()):
        auto(herd, command, *own_options)
    until_waiting_says(herd, 4, "sharing did not pay")
    herd("cancel", 4)
    pid = pid_of(herd, 3)
    wait_until(lambda: is_stopped(pid), "the suspension")
    return pid


@pytest.mark.parametrize("end", ["killed", "stopped"])
def test_a_suspended_job_goes_on_when_the_daemon_ends(herd, end):
    suspend_job_3(herd)
    log = herd.show(3)["log"]
    if end == "killed":
        kill(herd.daemon_pid())
    else:
        herd("daemon", "stop")
    until_more_steps(log, 3)
    assert herd.daemon_pid() is None

    herd("daemon", "start")
    release(herd)
    assert [len(job["attempts"]) for job in herd.json("wait", 2, 3)] == [1, 1]


def test_a_suspended_job_can_be_cancelled_without_waiting_out_its_grace(herd):
    herd.env["GPUHERD_KILL_GRACE"] = "1h"
    pid = suspend_job_3(herd)
    herd("cancel", 3)
    assert not alive(pid)
    assert [herd.show(job)["state"] for job in (2, 3)] == ["running", "cancelled"]


def test_resume_does_not_pretend_to_continue_a_suspended_job(herd):
    suspend_job_3(herd)
    assert "not paused, but suspended" in herd("resume", 3, status=2).stderr


def test_a_suspended_job_goes_on_when_its_neighbour_is_cancelled(herd):
    suspend_job_3(herd)
    herd("cancel", 2)
    until_more_steps(herd.show(3)["log"], 3)
    assert not herd.show(3)["suspended"]


def test_time_spent_suspended_does_not_count_against_the_limit(herd):
    limit = 15
    pid = suspend_job_3(herd, "--time", f"{limit}s")
    time.sleep(limit)
    assert is_stopped(pid)
    release(herd)
    herd("wait", 2, 3)


@pytest.mark.parametrize(
    "verb, options, suspended",
    [
        ("submit", ["--vram", "auto", "--gpu-ids", 0], True),
        ("submit", ["--vram", "5G", "--gpu-ids", 0], False),
        ("submit", ["--vram", "auto", "--gpus", 2], False),
        ("run", ["--vram", "auto", "--gpu-ids", 0], False),
    ],
    ids=["auto", "stated", "two-cards", "run"],
)
def test_only_a_queued_auto_job_on_one_card_is_ever_suspended(herd, verb, options, suspended):
    herd.cards("24G", "24G")
    command = paced("4G", "--thrashes")
    herd("wait", auto(herd, command))
    keep(herd, 2)
    herd.until_logged(auto(herd, command, "--gpu-ids", 0), "step=20 ")

    herd(verb, *options, "--", *command)
    if suspended:
        wait_until(lambda: herd.show(3)["suspended"], "the suspension")
        release(herd)
    herd("wait", 3)
    assert ("was suspended" in herd.logs(3)) == suspended
    assert suspended or "was suspended" not in herd.logs(2)
