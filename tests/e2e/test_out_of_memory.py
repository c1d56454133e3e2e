"""Whose fault it is when a job runs out of GPU memory, and what happens next."""

import os
import shlex

import pytest
from cards import (
    CONTEXT,
    failed_allocations,
    foreign,
    gpus,
    occupy,
    program,
    read_only_on_demand,
    until_placed,
    why_waiting,
)
from harness import GIB, HOLD, PATIENCE, wait_until
from sweeps import SCORE, native, trials

MESSAGES = [
    "torch.OutOfMemoryError: CUDA out of memory. Tried to allocate 2.00 GiB",
    "RuntimeError: CUDA out of memory. Tried to allocate 20.00 MiB",
    "RuntimeError: CUDA error: out of memory",
    "RuntimeError: HIP out of memory. Tried to allocate 64.00 MiB",
    "ResourceExhaustedError: OOM when allocating tensor with shape[64,512] by allocator GPU_0_bfc",
    "XlaRuntimeError: RESOURCE_EXHAUSTED: Out of memory while trying to allocate 4096 bytes.",
    "cupy.cuda.memory.OutOfMemoryError: Out of memory allocating 8,000,000,000 bytes",
    "ValueError: Free memory on device on startup is less than desired GPU memory utilization (0.9)",
    "ValueError: No available memory for the cache blocks.",
    "Error: CUDA error 2 'out of memory' - device.cu:38",
    "Error: CUDA Error 2: out of memory - device.cu:38",
    "allocating 512.00 MiB on device 0: cudaMalloc failed: out of memory",
    "cuMemAlloc failed: CUDA_ERROR_OUT_OF_MEMORY",
    "std::runtime_error: cudaErrorMemoryAllocation",
    "RuntimeError: CUBLAS_STATUS_ALLOC_FAILED when calling cublasCreate(handle)",
    "RuntimeError: cusolver error: CUSOLVER_STATUS_ALLOC_FAILED",
    "RuntimeError: cuFFT error: CUFFT_ALLOC_FAILED",
    "RuntimeError: cuDNN error: CUDNN_STATUS_ALLOC_FAILED",
    "RuntimeError: cuDNN error: CUDNN_STATUS_INTERNAL_ERROR_DEVICE_ALLOCATION_FAILED",
    "NCCL WARN Failed to CUDA calloc 10485760 bytes",
]

AMBIGUOUS = [
    "RuntimeError: NVML_SUCCESS == r INTERNAL ASSERT FAILED",
    "RuntimeError: cuDNN error: CUDNN_STATUS_INTERNAL_ERROR",
    "RuntimeError: FIND was unable to find an engine to execute this computation",
    "AssertionError: Error in memory profiling.",
]

# Each with the hint that its verdict must give.
LOOK_ALIKES = dict.fromkeys(AMBIGUOUS, "") | {
    "Allocator (GPU_0_bfc) ran out of memory trying to allocate 2GiB, but this is not a failure": "",
    "ResourceExhaustedError: OOM when allocating tensor on device:CPU:0 by allocator cpu": "host's RAM",
    "RuntimeError: DefaultCPUAllocator: can't allocate memory: you tried to allocate 9 bytes": "host's RAM",
    "terminate called after throwing an instance of 'std::bad_alloc'": "host's RAM",
    "RuntimeError: cuDNN error: CUDNN_STATUS_INTERNAL_ERROR_HOST_ALLOCATION_FAILED": "host's RAM",
    "ray.exceptions.OutOfMemoryError: Task was killed due to the node running low on memory.": "host's RAM",
    "java.lang.OutOfMemoryError: Java heap space": "host's RAM",
    "ERROR: Unexpected bus error. This might be caused by insufficient shared memory (shm).": "/dev/shm",
    "OutOfResources: out of resource: shared memory, Required: 131072": "",
    "RuntimeError: CUDA error: too many resources requested for launch": "",
    "RuntimeError: CUDA error: an illegal memory access was encountered": "",
    "RuntimeError: CUDA error: device-side assert triggered": "",
    "RuntimeError: CUDA error: CUDA-capable device(s) is/are busy or unavailable": "",
    "RuntimeError: CUDA error: invalid device ordinal": "first card is always number 0",
    "RuntimeError: no CUDA-capable device is detected": "first card is always number 0",
}


def dying_of(message):
    return f"echo {shlex.quote(message)} >&2; exit 1"


def ended(herd, *arguments):
    return herd.json("wait", herd.submit(*arguments), status=None)[0]


def each_ended(herd, messages, *options):
    """A job for each message, which prints it and fails."""
    ids = herd("submit", *options, "--from", "-", input="\n".join(map(dying_of, messages))).stdout.split()
    return dict(zip(messages, herd.json("wait", *ids, status=1), strict=True))


def verdicts(job):
    return [attempt["verdict"] for attempt in job["attempts"]]


def until_crowded_out(herd, job):
    """The sentence of its first attempt."""
    wait_until(lambda: any(verdicts(herd.show(job))), lambda: herd.show(job))
    attempt = herd.show(job)["attempts"][0]
    assert attempt["verdict"] == "crowded-out", attempt
    return attempt["message"]


# Reading the evidence


@pytest.mark.parametrize(
    ("verdict", "options"),
    [("too-big", []), ("over-cap", ["--vram", "4G"]), ("crowded-out", ["--retries", "0"])],
)
def test_every_frameworks_message_is_recognised_and_quoted(herd, verdict, options):
    herd.cards("24G")
    if verdict == "crowded-out":
        foreign(herd, 0, "memory=4G")
    for message, job in each_ended(herd, MESSAGES, *options).items():
        assert verdicts(job) == [verdict], message
        assert message in job["message"]


def test_a_look_alike_is_an_error_with_a_hint_at_what_it_really_is(herd):
    herd.cards("24G")
    for message, job in each_ended(herd, list(LOOK_ALIKES)).items():
        assert verdicts(job) == ["error"], message
        assert LOOK_ALIKES[message] in job["message"]


def test_an_ambiguous_message_counts_when_the_card_was_full(herd):
    herd.cards("24G")
    source = f"hold.Card().allocate(hold.size('23.5G')); sys.exit({AMBIGUOUS[0]!r})"
    assert ended(herd, "--vram", "auto", "--", *program(source))["verdict"] == "too-big"


def test_a_job_that_names_its_card_by_the_hosts_number_gets_a_hint(herd):
    herd.cards("24G", "24G")
    job = ended(herd, "--gpu-ids", "1", "--", *HOLD, "--device", "1")
    assert job["verdict"] == "error"
    assert "first card is always number 0" in job["message"]


def test_run_gives_that_hint_too_as_for_a_host_number_behind_the_fence(herd):
    herd.cards("24G", "24G")
    done = herd("run", "--fence", "--gpu-ids", "1", "--", "env", "CUDA_VISIBLE_DEVICES=1", *HOLD, status=1)
    assert "first card is always number 0" in done.stderr


def test_the_caps_record_is_enough_when_the_job_says_nothing(herd):
    herd.cards("24G")
    source = "try: hold.Card().allocate(hold.size('6G'))\nexcept hold.CudaError: sys.exit(3)"
    job = ended(herd, "--vram", "4G", "--", *program(source))
    assert (job["verdict"], job["exit_code"], herd.logs(job["id"])) == ("over-cap", 3, "")
    assert "could not get 6 GiB more" in job["message"]


@pytest.mark.parametrize(("then", "verdict"), [("exit 0", "too-big"), (SCORE, None)], ids=["none", "result"])
def test_an_out_of_memory_behind_status_0_counts_only_for_a_trial_with_no_result(herd, then, verdict):
    herd.cards("24G")
    herd("sweep", native(herd, f"{shlex.join(HOLD)} 30G; {then}", run_cap=1), status=None)
    (trial,) = trials(herd)
    assert (trial["exit_code"], verdicts(trial)) == (0, [verdict])


@pytest.mark.parametrize("options", [[], ["--vram", "4G"]], ids=["whole", "share"])
def test_a_job_that_logs_a_failed_allocation_and_recovers_has_succeeded(herd, options):
    herd.cards("16G")
    job = ended(herd, *options, "--", "sh", "-c", f"{shlex.join(HOLD)} 20G || {shlex.join(HOLD)} 2G")
    assert "CUDA_ERROR_OUT_OF_MEMORY" in herd.logs(job["id"])
    assert (job["state"], verdicts(job)) == ("succeeded", [None])


# too-big


def test_a_job_too_big_for_the_largest_card_is_not_retried(herd):
    herd.cards("24G")
    done = herd("run", "--retries", "2", "--", *HOLD, "30G", status=1)
    job = herd.show(1)
    assert verdicts(job) == ["too-big"]
    assert "GPU 0 (24 GiB) to itself" in job["message"]
    assert f"gpuherd: job 1 failed (too-big): {job['message']}\n" in done.stderr


def test_ten_trials_that_are_all_too_big_fail_their_sweep(herd):
    herd.cards("24G")
    herd("sweep", native(herd, dying_of(MESSAGES[0]), run_cap=30, concurrency=1), status=1)
    sweep = herd.show("s1")
    assert (sweep["state"], "first 10 trials were all too big" in sweep["message"]) == ("failed", True)
    assert [verdicts(trial) for trial in trials(herd, state="failed")] == [["too-big"]] * 10


# over-cap


@pytest.mark.parametrize("cap", ["on", "off"], ids=["cap", "watchdog"])
def test_a_job_that_reaches_into_its_neighbours_share_fails_and_the_neighbour_finishes(herd, cap):
    herd.env["GPUHERD_CAP"] = cap
    herd.cards("24G")
    gate = herd.gate()
    neighbour = herd.submit("--vram", "12G", "--", *HOLD, "11G", "--after", gate.path)
    herd.until(neighbour, "running")

    job = ended(herd, "--vram", "8G", "--", *HOLD, "16G", "--until", gate.path)
    assert verdicts(job) == ["over-cap"]
    assert "--vram of 8 GiB" in job["message"]
    assert ("CUDA_ERROR_OUT_OF_MEMORY" if cap == "on" else f"reserved for job {neighbour}") in job["message"]
    gate.open()
    assert verdicts(herd.until(neighbour, "succeeded")) == [None]
    assert failed_allocations(herd) == 0


# crowded-out

FRAMEWORK = """
def wait_for(path):
    while not os.path.exists(path):
        time.sleep(0.02)

size, start, end = sys.argv[1:]
card = hold.Card()
print("told", os.environ["TF_FORCE_GPU_ALLOW_GROWTH"], os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"])
wait_for(start)
card.allocate(hold.size(size))
print("allocated")
wait_for(end)
"""


@pytest.mark.parametrize("vram", ["4G", "auto"])
def test_a_neighbour_that_takes_the_whole_card_is_named_and_its_victim_runs_again(herd, vram):
    # Or the watchdog could end the neighbour before it had done any harm.
    read_only_on_demand(herd)
    herd.cards("16G")
    grab, need, finish = herd.gate(), herd.gate(), herd.gate()
    victims_command = [*program(FRAMEWORK), "3G", need.path, need.path]

    def start(vram, *command, **keywords):
        job = until_placed(herd, herd.submit("--vram", vram, "--", *command, **keywords))
        herd.until_logged(job["id"], "told")
        return job

    def run_to_the_end():
        """Returns what was reserved for it."""
        need.path.unlink(missing_ok=True)
        job = start(vram, *victims_command)
        need.open()
        herd.until(job["id"], "succeeded")
        need.path.unlink()
        return job["reserved_vram_bytes"]

    run_to_the_end()
    victim = start(vram, *victims_command)
    uncapped = ["env", "-u", "LD_PRELOAD", *program(FRAMEWORK)]
    own_choice = {"XLA_PYTHON_CLIENT_PREALLOCATE": "true"}
    greedy = start("4G", *uncapped, 14 * GIB - CONTEXT, grab.path, finish.path, env=own_choice)["id"]
    third = start("4G", *program(FRAMEWORK), "3G", finish.path, finish.path)["id"]
    told = [herd.logs(job) for job in (victim["id"], greedy, third)]
    assert told == ["told true false\n", "told true true\n", "told true false\n"]

    grab.open()
    herd.until_logged(greedy, "allocated")
    need.open()
    sentence = until_crowded_out(herd, victim["id"])
    assert f"beside job {greedy}, which held 14 GiB, an overrun of its --vram of 4 GiB" in sentence
    assert sentence.endswith("It runs again, with room.")
    assert herd.until(greedy, "failed")["verdict"] == "over-cap"

    finish.open()
    herd("wait", third)
    wait_until(lambda: gpus(herd) and herd.show(victim["id"])["ended_at"], lambda: herd.show(victim["id"]))
    assert verdicts(herd.until(victim["id"], "succeeded")) == ["crowded-out", None]
    assert 3 * GIB < run_to_the_end() <= victim["reserved_vram_bytes"] < 8 * GIB


def test_a_foreign_process_is_named_and_the_job_runs_again_once_it_has_gone(herd):
    herd.cards("24G")
    gate = herd.gate()
    client = herd.popen("run", "--", *HOLD, "12G", "--after", gate.path)
    wait_until(lambda: herd.json("ls", "--state", "running"))
    pid = foreign(herd, 0, "memory=20G", f"pid={os.getpid()}")
    gate.open()

    sentence = until_crowded_out(herd, 1)
    assert f"20 GiB of foreign use, led by process {pid}" in sentence
    assert str(pid) in why_waiting(herd, 1)
    herd.sim("end", pid)
    errors = client.communicate(timeout=PATIENCE)[1]
    assert (client.returncode, verdicts(herd.show(1))) == (0, ["crowded-out", None])
    assert errors.count(f"gpuherd: job 1 was crowded out in attempt 1: {sentence}\n") == 1


def test_a_job_that_outgrows_a_small_card_waits_for_a_larger_one(herd):
    herd.cards("8G", "24G")
    gate = herd.gate()
    occupy(herd, gate, "--gpu-ids", "1")
    job = herd.submit("--", *HOLD, "12G")
    assert "GPU 0 (8 GiB) to itself, which is not the largest card" in until_crowded_out(herd, job)
    assert "GPU 0 has 8 GiB, in which it ran out of memory" in why_waiting(herd, job)

    gate.open()
    assert [attempt["gpus"] for attempt in herd.until(job, "succeeded")["attempts"]] == [[0], [1]]
    first, second = (line for line in herd("show", job).stdout.splitlines() if line.startswith("Attempt"))
    assert ("crowded-out: Out of memory" in first, "status 0" in second) == (True, True)


@pytest.mark.parametrize(("options", "attempts"), [([], 4), (["--retries", "0"], 1)])
def test_a_crowded_out_job_runs_again_at_most_three_times_and_not_if_told_so(herd, options, attempts):
    herd.cards("24G")
    foreign(herd, 0, "memory=4G")
    job = ended(herd, *options, "--", *HOLD, "22G")
    assert (job["state"], verdicts(job)) == ("failed", ["crowded-out"] * attempts)
    assert job["message"].endswith("`gpuherd retry 1` runs it again.")


def test_a_crowded_out_trial_is_announced_and_costs_its_sweep_no_budget(herd):
    herd.cards("8G", "24G")
    gate = herd.gate()
    occupy(herd, gate, "--gpu-ids", "1")
    client = herd.popen("sweep", native(herd, f"{shlex.join(HOLD)} 12G && {SCORE}", run_cap=3))
    wait_until(lambda: len(herd.json("ls")) > 1)
    sentence = until_crowded_out(herd, 2)
    gate.open()

    output = client.communicate(timeout=PATIENCE)[0]
    assert output.count(f"Job 2 was crowded out in attempt 1: {sentence}\n") == 1
    assert [trial["state"] for trial in trials(herd)] == ["succeeded"] * 3
    assert verdicts(herd.show(2)) == ["crowded-out", None]
