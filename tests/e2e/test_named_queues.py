"""Named queues, drains, and the settings that leave cards to others."""

import pytest
from cards import failed_allocations, foreign, gpus, hold, occupy, refusal, until_card, uuid_of, why_waiting
from harness import GIB, kill
from sweeps import most_at_once, native, start, trials, until_message


@pytest.fixture
def four(herd):
    herd.cards("24G", "24G", "24G", "8G")
    return herd


def queues(herd):
    return {queue["name"]: queue for queue in herd.json("queue", "ls")}


def refused(herd, *arguments):
    return herd(*arguments, status=2).stderr


def row(herd, first, *command):
    """The words of the table's row that starts with `first`."""
    return next(words for words in map(str.split, herd(*command).stdout.splitlines()) if words[:1] == [first])


def test_jobs_keep_to_the_cards_of_their_queue(four):
    four("queue", "add", "left", "--gpu-ids", "0,1", "--gpus", 2)
    four("queue", "add", "right", "--gpu-ids", 2)
    seen = four("run", "--queue", "LEFT", "--", "printenv", "CUDA_VISIBLE_DEVICES").stdout
    gate = four.gate()
    first = occupy(four, gate, "--queue", "right")
    second = four.submit("--queue", "right", "--", "true")
    assert (seen, first["gpus"], first["queue"]) == ("0,1\n", [2], "right")
    assert why_waiting(four, second) == f"needs a whole GPU; GPU 2 is held by job {first['id']}"

    assert [card["queues"] for card in gpus(four)] == [["left"], ["left"], ["right"], []]
    assert "right" in row(four, "2", "gpus")
    assert row(four, "3", "ls")[:4] == ["3", "true", "right", "waiting"]
    assert row(four, "right", "queue", "ls") == ["right", "open", "2", "1", "1"]
    assert [job["id"] for job in four.json("ls", "--queue", "right")] == [first["id"], second]
    gate.open()
    assert four.until(second, "succeeded")["gpus"] == [2]


def test_two_queues_share_a_card_by_memory(four):
    four("queue", "add", "train", "--gpu-ids", 1, "--vram", "16G")
    four("queue", "add", "debug", "--gpu-ids", 1, "--vram", "6G")
    gate = four.gate()
    running = [hold(four, gate, "15G", "--queue", "train"), hold(four, gate, "5G", "--queue", "debug")]
    assert [(job["gpus"], job["reserved_vram_bytes"]) for job in running] == [([1], 16 * GIB), ([1], 6 * GIB)]
    assert "free beside jobs 1 and 2" in why_waiting(four, four.submit("--queue", "debug", "--", "true"))
    assert failed_allocations(four) == 0


def test_own_options_beat_the_defaults_and_stay_with_a_job_that_is_moved(four):
    four("queue", "add", "a", "--vram", "2G", "--time", "1h", "--priority", 5, "--retries", 1)
    four("queue", "add", "b", "--gpu-ids", "1,2", "--gpus", 2, "--vram", "4G", "--priority", 7)
    four("drain", "a", "b")
    job = four.submit("--queue", "a", "--vram", "whole", "--priority", 0, "--time", "2h", "--", "true")
    plain = four.submit("--queue", "a", "--", "true")
    assert four.show(job)["options"] == {"queue": "a", "gpus": "1", "time": "2h", "retries": "1"}

    four("daemon", "stop")
    four("set", job, plain, "--queue", "b")
    assert four.show(job)["options"] == {"queue": "b", "gpus": "2", "time": "2h"}
    assert four.show(plain)["options"] == {"queue": "b", "gpus": "2", "vram": f"{4 * GIB}B", "priority": "7"}
    four("undrain", "b")
    assert four.until(job, "succeeded")["gpus"] == [1, 2]


def test_a_queues_memory_replaces_a_sweeps_auto_but_not_what_its_file_says(four):
    four("queue", "add", "small", "--gpu-ids", 3, "--vram", "2G", "--max-running", 2)
    four("sweep", native(four, run_cap=6), "--queue", "small")
    assert {(*it["gpus"], it["queue"], it["reserved_vram_bytes"]) for it in trials(four)} == {
        (3, "small", 2 * GIB)
    }
    assert most_at_once(trials(four)) <= 2
    for vram in "auto", "whole":
        sweep = start(four, native(four, run_cap=1, resources={"queue": "small", "vram": vram}))
        assert four.show(sweep)["options"].get("vram", "whole") == vram
    four("sweep", native(four, run_cap=1))
    assert [sweep["id"] for sweep in four.json("ls", "--sweeps", "--queue", "default")] == ["s4"]


def test_a_queue_runs_no_more_than_its_limit_even_after_a_crash_and_holds_up_no_other(herd):
    herd("queue", "add", "pair", "--max-running", 2)
    gate = herd.gate()
    jobs = [herd.submit("--queue", "pair", "--", *gate.command) for _ in range(4)]
    herd.until(jobs[1], "running")
    kill(herd.daemon_pid())
    assert (
        herd.until_waiting(jobs[2], "queue")
        == "waits its turn in queue pair, which runs 2 jobs at a time and has 2"
    )
    herd("run", "--", "true")

    herd("queue", "set", "pair", "--max-running", 3)
    herd.until(jobs[2], "running")
    herd.until_waiting(jobs[3], "queue")
    herd("queue", "set", "pair", "--unset", "max-running")
    herd.until(jobs[3], "running")


def test_a_preemptible_job_gives_its_place_in_a_full_queue_to_a_higher_priority(herd):
    herd("queue", "add", "one", "--max-running", 1, "--preemptible")
    low = occupy(herd, herd.gate(), "--queue", "one")
    herd("run", "--queue", "one", "--priority", 1, "--", "true")
    assert len(herd.until(low["id"], "running")["attempts"]) == 2


def test_what_a_queue_could_never_meet_is_refused(four):
    four("queue", "add", "small", "--gpu-ids", "2,3")
    small = ["--queue", "small"]
    assert "no queue smal; did you mean small?" in refusal(four, "--queue", "smal")
    assert "needs 3 GPUs, but queue small has 2" in refusal(four, *small, "--gpus", 3)
    assert "queue small has only 1 that large" in refusal(four, *small, "--gpus", 2, "--vram", "9G")
    assert "--gpu-ids allows 0 of the GPUs of queue small (2,3)" in refusal(four, *small, "--gpu-ids", 0)
    assert "no GPU with more than" in refusal(four, *small, "--gpu-ids", 3, "--vram", "9G")
    assert "Unset that variable" in refusal(four, *small, env={"CUDA_VISIBLE_DEVICES": "0,1"})
    narrowed = four.submit(*small, "--", "true", env={"CUDA_VISIBLE_DEVICES": "0,3"})
    assert four.until(narrowed, "succeeded")["gpus"] == [3]


def test_a_bad_queue_is_refused_with_the_cause(four):
    four("queue", "add", "big", "--gpu-ids", 0)
    before = queues(four)
    for command, cause in {
        "queue add big": "`gpuherd queue set big` changes it",
        "queue add a/b": "is not a queue's name",
        "queue add 2": "could be taken for a GPU",
        "queue add x --gpu-ids 9": "there is no GPU 9",
        "queue add x --gpu-ids 3 --vram 9G": "no job could run with the defaults of queue x",
        "queue add x --max-running 0": "`gpuherd drain` stops a queue",
        "queue add x --after 1": "no option --after",
        "queue add": "`gpuherd queue add NAME`",
        "queue set big": "say what to change",
        "queue set big --unset tim": "did you mean time?",
        "queue set big --gpus 2": "queue big has 1",
        "queue set x --time 1h": "there is no queue x",
        "queue rm big --time 1h": "no option --time",
        "drain 0,x": "there is no GPU or queue 'x'",
        "drain gpu": "there is no GPU or queue 'gpu'",
        "drain GPU-": "matches several GPUs",
    }.items():
        assert cause in refused(four, *command.split())
    assert queues(four) == before
    assert not any(card["drained"] for card in gpus(four))


def test_waiting_jobs_follow_a_change_of_cards_and_are_never_stranded(four):
    four("queue", "add", "q", "--gpu-ids", 0)
    gate = four.gate()
    first = occupy(four, gate, "--queue", "q")["id"]
    large = four.submit("--queue", "q", "--vram", "20G", "--", "true")
    why_waiting(four, large)
    assert f"would leave job {large} waiting for ever" in refused(four, "queue", "set", "q", "--gpu-ids", 3)
    assert f"still has job {first} and 1 more" in refused(four, "queue", "rm", "q")

    assert four.json("queue", "set", "q", "--gpu-ids", 2, "--time", "1h")["gpu_ids"] == [uuid_of(2)]
    done = four.until(large, "succeeded")
    assert (done["gpus"], "time" in done["options"], four.show(first)["state"]) == ([2], False, "running")

    four("cancel", first)
    four("queue", "rm", "q")
    assert (list(queues(four)), four.show(large)["queue"]) == (["default"], "q")
    assert "`gpuherd queue add q`" in refused(four, "retry", large)


@pytest.mark.parametrize("option", ["--preemptible", "--retries=1"])
def test_a_running_job_that_may_wait_again_is_not_stranded(four, option):
    four("queue", "add", "q", "--gpu-ids", "0,1")
    job = occupy(four, four.gate(), "--queue", "q", "--gpus", 2, option)["id"]
    why = refused(four, "queue", "set", "q", "--gpu-ids", 1)
    assert f"job {job} waiting for ever if it were preempted or retried: the job needs 2 GPUs" in why
    four("queue", "set", "q", "--gpu-ids", "1,2")


def test_work_is_not_reopened_in_a_queue_that_no_longer_has_its_cards(four):
    four("queue", "add", "q", "--gpu-ids", "0,1")
    four("run", "--queue", "q", "--gpus", 2, "--", "true")
    four("sweep", native(four, run_cap=1), "--queue", "q", "--gpus", 2)
    four("set", "s1", "--trials", 2)
    four("queue", "set", "q", "--gpu-ids", 1)
    four("daemon", "stop")
    why = "would wait for ever: the job needs 2 GPUs, but queue q has 1"
    assert f"job 1 {why}" in refused(four, "retry", 1)
    assert f"sweep s1 {why}" in refused(four, "resume", "s1")

    four("queue", "set", "q", "--gpu-ids", "1,2")
    four("retry", 1)
    four("resume", "s1")
    four("wait", 1, "s1")


def test_the_default_queue_can_be_given_settings_and_lose_them(four):
    four("queue", "add", "default", "--gpu-ids", 3, "--time", "1h")
    job = occupy(four, four.gate())
    assert (job["queue"], job["gpus"], job["options"]["time"]) == ("default", [3], "1h")
    waiting = four.submit("--queue", "default", "--", "true")
    why_waiting(four, waiting)
    assert "QUEUE" not in four("ls").stdout
    four("queue", "rm", "default")
    assert four.until(waiting, "succeeded")["gpus"] == [0]


def test_a_drained_card_lets_its_job_finish_and_gets_no_other_even_after_a_restart(herd):
    herd.cards("24G", "24G")
    gate = herd.gate()
    first = occupy(herd, gate, "--vram", "1G")["id"]
    assert herd("drain", 0).stdout == f"Draining GPU 0. No job starts there, and job {first} may finish.\n"
    assert "draining" in row(herd, "0", "gpus")
    kill(herd.daemon_pid())

    assert occupy(herd, herd.gate())["gpus"] == [1]
    either = herd.submit("--vram", "1G", "--", "true")
    both = herd.submit("--gpus", 2, "--", "true")
    gate.open()
    herd.until(first, "succeeded")
    assert why_waiting(herd, either).endswith("GPU 0 is drained")
    assert "`gpuherd undrain 0`" in herd.until_waiting(both, "drained")
    assert "drained" in row(herd, "0", "gpus")
    herd("undrain", uuid_of(0))
    assert herd.until(either, "succeeded")["gpus"] == [0]


def test_a_drained_queue_holds_its_jobs_and_sweeps_until_it_is_put_back(herd):
    herd("queue", "add", "night")
    gate = herd.gate()
    first = occupy(herd, gate, "--queue", "night")["id"]
    assert herd.json("drain", "night")["jobs"] == [first]
    second = herd.submit("--queue", "night", "--", "true")
    sweep = start(herd, native(herd, run_cap=2), "--queue", "night")
    herd("daemon", "stop")
    gate.open()
    herd("wait", first)
    assert "queue night, which is drained" in herd.until_waiting(second, "drained")
    until_message(herd, sweep, "queue night, which is drained")
    herd("run", "--", "true")
    herd("undrain", "night")
    herd("wait", second, sweep)


def test_max_gpus_bounds_the_cards_that_are_held_but_not_their_sharing(four):
    four.env["GPUHERD_MAX_GPUS"] = "2"
    assert "max_gpus allows 2" in refusal(four, "--gpus", 3)
    gate = four.gate()
    occupy(four, gate)
    shared = occupy(four, four.gate(), "--vram", "2G")
    third = four.submit("--", "true")
    assert (
        four.until_waiting(third, "max-gpus") == "needs 1 GPU; the setting max_gpus allows 2, and jobs hold 2"
    )
    assert occupy(four, gate, "--vram", "2G")["gpus"] == shared["gpus"]
    assert "hold at most 2 GPUs" in four("gpus").stdout
    gate.open()
    four.until(third, "succeeded")


def test_keep_free_leaves_another_card_when_a_colleague_takes_one(herd):
    herd.env["GPUHERD_KEEP_FREE"] = "1"
    herd.cards("24G", "24G", "24G")
    assert "keep_free leaves 1 of this machine's 3" in refusal(herd, "--gpus", 3)
    gate, later = herd.gate(), herd.gate()
    first = occupy(herd, gate)["id"]
    occupy(herd, later)
    third = herd.submit("--", "true")
    assert (
        herd.until_waiting(third, "keep-free")
        == "needs 1 GPU; 1 is free, and the setting keep_free leaves 1 to others"
    )

    foreign(herd, 2, "memory=20G")
    until_card(herd, 2, busy=True)
    gate.open()
    herd.until(first, "succeeded")
    herd.until_waiting(third, "keep-free")
    later.open()
    herd.until(third, "succeeded")


def test_a_job_that_asks_for_gpu_memory_is_not_put_on_the_cpu_by_its_queue(four):
    four("queue", "add", "cpu", "--gpus", 0)
    for option in (["--vram", "2G"], ["--gpu-ids", 1]):
        assert f"queue cpu gives its jobs no GPU, so {option[0]}" in refusal(four, "--queue", "cpu", *option)
    job = four.submit("--queue", "cpu", "--gpus", 1, "--vram", "2G", "--", "true")
    assert len(four.until(job, "succeeded")["gpus"]) == 1


def test_ls_refuses_a_mistyped_queue_but_lists_the_jobs_of_a_removed_one(herd):
    herd("queue", "add", "night")
    assert herd.json("ls", "--queue", "night") == []
    assert "there is no queue nigt; did you mean night?" in refused(herd, "ls", "--queue", "nigt")
    herd("run", "--queue", "night", "--", "true")
    herd("queue", "rm", "night")
    assert len(herd.json("ls", "--queue", "night")) == 1


def test_drained_cards_are_named_together_and_run_says_once_that_it_waits(four):
    four("drain", "0,1,2")
    occupy(four, four.gate())
    assert why_waiting(four, four.submit("true")).endswith("; GPUs 0, 1 and 2 are drained")
    client = four.popen("run", "--gpu-ids", 0, "--", "true")
    assert "job 3 waits for GPU 0, which is drained" in client.stderr.readline()
