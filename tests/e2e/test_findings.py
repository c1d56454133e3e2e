"""What the readings hold against a job, where people see it, and --idle-timeout."""

import os
import re
import shlex
import shutil

import pytest
from cards import (
    CONTEXT,
    foreign,
    gpus,
    hold,
    occupy,
    program,
    read_only_on_demand,
    until_card,
    until_placed,
    why_waiting,
)
from harness import GIB, HOLD, PATIENCE, wait_until
from shell import PROMPT, Shell
from sweeps import SCORE, native

# For a job on GPU 1: it also opens GPU 0.
STRAY = ["env", "CUDA_VISIBLE_DEVICES=0,1", *HOLD, "--device", "1", "--device", "0"]
SQUEEZED = ["sh", "-c", f"{shlex.join(HOLD)} 6G 2>/dev/null || {shlex.join(HOLD)} 2G"]


@pytest.fixture(autouse=True)
def ten_readings_a_second(herd):
    herd.env["GPUHERD_SAMPLE_INTERVAL"] = "100ms"


def kinds(herd, job):
    return [finding["kind"] for finding in herd.show(job)["findings"]]


def until_finding(herd, job, kind):
    def finding():
        shown = herd.json("show", job) if herd.json("ls") else {"findings": []}
        return next((finding for finding in shown["findings"] if finding["kind"] == kind), None)

    return wait_until(finding, lambda: f"job {job} to be found {kind}: {herd.show(job)}")


def row(herd, command, first_cell):
    return next(line for line in herd(command).stdout.splitlines() if line.split()[:1] == [str(first_cell)])


def assert_shown(herd, job, finding):
    assert f"{finding['kind']} on GPU {finding['gpu']}" in row(herd, "ls", job)
    assert f"{finding['kind']}: {finding['message']}\n" in herd("show", job).stdout


def assert_shown_on_its_card(herd, job, finding):
    assert finding | {"job": job} in gpus(herd)[finding["gpu"]]["findings"]
    assert f"job {job}: {finding['kind']}" in row(herd, "gpus", finding["gpu"])
    assert f"Job {job} has a finding ({finding['kind']}): {finding['message']}\n" in herd("gpus").stdout


def announcement(job, finding):
    return f"gpuherd: job {job} has a finding ({finding['kind']}): {finding['message']}\n"


# Where they are shown


@pytest.mark.parametrize(
    ("kind", "gpu", "arguments", "evidence"),
    [
        ("stray", 0, STRAY, r"given GPU 1, but its process \d+ .*holds 256 MiB on GPU 0.*--fence"),
        ("idle", 1, [*HOLD, "2G"], r"on GPU 1, at a mean utilisation of 0\.0% over 500ms"),
        ("unused", 1, ["--gpus", "2", "--gpu-ids", "0", *HOLD, "--work"], r"GPU 1, but none of \d+ readings"),
        ("overrun", 1, ["--vram", "4G", *HOLD, "5.75G"], r"holds 6 GiB on GPU 1, past its --vram of 4 GiB"),
    ],
    ids=["stray", "idle", "unused", "overrun"],
)
def test_a_finding_is_shown_everywhere_while_its_job_runs_and_stays(herd, kind, gpu, arguments, evidence):
    herd.env |= {"GPUHERD_IDLE_AFTER": "500ms", "GPUHERD_CAP": "off"}
    herd.cards("24G", "24G")
    gate, errors = herd.gate(), herd.folder / "errors"
    with errors.open("w") as file:
        client = herd.popen("run", "--gpu-ids", "1", *arguments, "--until", gate.path, stderr=file)

    until_finding(herd, 1, kind)
    (finding,) = (found for found in herd.show(1)["findings"] if (found["kind"], found["gpu"]) == (kind, gpu))
    assert re.search(evidence, finding["message"])
    assert_shown(herd, 1, finding)
    assert_shown_on_its_card(herd, 1, finding)
    wait_until(lambda: announcement(1, finding) in errors.read_text(), errors.read_text)

    gate.open()
    assert re.fullmatch(r"(GPU-\S+\n)+", client.communicate(timeout=PATIENCE)[0])
    assert (client.returncode, errors.read_text().count(announcement(1, finding))) == (0, 1)
    assert_shown(herd, 1, finding)
    assert [card["findings"] for card in gpus(herd)] == [[], []]


def test_a_job_that_carries_on_after_an_out_of_memory_in_its_share_is_squeezed(herd):
    herd.cards("24G")
    done = herd("run", "--vram", "4G", *SQUEEZED)
    (finding,) = herd.show(1)["findings"]
    assert (finding["kind"], "`gpuherd replay 1`" in finding["message"]) == ("squeezed", True)
    assert done.stderr == announcement(1, finding)
    assert_shown(herd, 1, finding)


def test_a_job_that_reports_again_after_an_out_of_memory_beside_another_is_squeezed_at_once(herd):
    herd.cards("24G")
    gate = herd.gate()
    training = f"while [ ! -e {gate.path} ]; do echo epoch=1 loss=1; sleep .05; done"
    script = f"echo 'RuntimeError: CUDA out of memory.'; {training}"
    herd("submit", "--vram", "4G", *gate.command)
    herd("submit", "--vram", "4G", "--", "sh", "-c", script)

    finding = until_finding(herd, 2, "squeezed")
    assert "beside job 1" in finding["message"]
    assert_shown_on_its_card(herd, 2, finding)
    gate.open()
    herd("wait", "--all")
    assert kinds(herd, 2).count("squeezed") == 1


def test_a_job_that_ends_without_opening_its_card_is_told_so(herd):
    herd.cards("24G")
    gate = herd.gate()
    client = herd.popen("run", *gate.command)
    wait_until(lambda: herd.json("ls", "--state", "running"))
    for _ in range(4):
        gpus(herd)
    assert kinds(herd, 1) == []
    gate.open()
    errors = client.communicate(timeout=PATIENCE)[1]
    assert announcement(1, until_finding(herd, 1, "unused")) in errors
    assert "--gpus 0" in errors


def test_with_json_run_keeps_standard_error_for_the_job_object(herd):
    herd.cards("24G")
    errors = herd("run", "--json", "--vram", "4G", *SQUEEZED).stderr
    assert (errors[0], "gpuherd: " in errors, '"squeezed"' in errors) == ("{", False, True)


def test_a_finding_that_nobody_reads_does_not_change_the_exit_status(herd):
    herd.cards("24G")
    client = herd.popen("run", "--vram", "4G", *SQUEEZED)
    client.stderr.close()
    assert (client.wait(PATIENCE), kinds(herd, 1)) == (0, ["squeezed"])


def test_on_a_terminal_a_finding_gets_a_line_of_its_own_and_the_job_keeps_its_keys(herd):
    herd.env["GPUHERD_IDLE_AFTER"] = "300ms"
    herd.cards("24G")
    with Shell(herd) as shell:
        modes = shell.modes()
        shell.type("""gpuherd run sh -c 'printf "name? "; read name; echo "hello $name"'\n""")
        shell.expect(r"\r\ngpuherd: job 1 has a finding \(unused\): [^\r\n]+\r\n")
        shell.type("you\n")
        assert "finding" not in shell.expect("hello you") + shell.expect(PROMPT)
        assert (shell.status(), shell.modes()) == (0, modes)


def test_run_says_while_its_job_runs_that_the_fence_could_not_be_put_up(herd):
    herd.cards("24G", "24G")
    shutil.rmtree(herd.folder / "cards.dev")
    gate, errors = herd.gate(), herd.folder / "errors"
    with errors.open("w") as file:
        client = herd.popen("run", "--fence", *HOLD, "--until", gate.path, stderr=file)
    wait_until(lambda: "fence" in errors.read_text(), errors.read_text)
    gate.open()
    assert client.wait(PATIENCE) == 0
    (note,) = herd.show(1)["notes"]
    assert errors.read_text().count(f"gpuherd: job 1: {note}\n") == 1


def test_a_sweep_tells_of_each_trials_finding_once(herd):
    herd.cards("24G")
    file = native(herd, f"{SQUEEZED[-1]}; {SCORE}", run_cap=2, resources={"vram": "4G"})
    output = herd("sweep", file).stdout
    assert sorted(re.findall(r"^Job (\d) has a finding \(squeezed\): ", output, re.MULTILINE)) == ["1", "2"]


def test_show_gives_a_jobs_peaks(herd):
    herd.cards("24G")
    herd("run", "--vram", "4G", *HOLD, "2.75G")
    sheet = herd("show", 1).stdout
    assert re.search(r"^GPU memory +3 GiB at its peak, 4 GiB reserved$", sheet, re.MULTILINE)
    assert re.search(r"^RAM +[\d.]+ MiB at its peak$", sheet, re.MULTILINE)


# stray


def test_a_context_on_another_card_is_reported_within_three_readings(herd):
    read_only_on_demand(herd)
    herd.cards("24G", "24G")
    start, end = herd.gate(), herd.gate()
    job = herd.submit("--gpu-ids", "1", "--", *STRAY, "--after", start.path, "--until", end.path)
    until_placed(herd, job)
    start.open()
    herd.until_logged(job, "GPU-")
    assert kinds(herd, job) == []
    for _ in range(3):
        gpus(herd)
    assert kinds(herd, job) == ["stray"]


def test_an_exclusive_card_with_a_stray_context_gets_no_job_until_that_has_gone(herd):
    herd.cards("24G", "24G", "mode=exclusive")
    gate = herd.gate()
    stray = herd.submit("--gpu-ids", "1", "--", *STRAY, "--until", gate.path)
    until_finding(herd, stray, "stray")
    job = herd.submit("--", *HOLD, "1G")
    assert re.search(f"GPU 0 is in exclusive mode and open in .*job {stray}", why_waiting(herd, job))
    gate.open()
    assert len(herd.until(job, "succeeded")["attempts"]) == 1


def test_jobs_whose_wrapper_sets_gpu_0_are_flagged_and_counted_against_that_card(herd):
    herd.cards("24G", "24G", "24G")
    start, end = herd.gate(), herd.gate()
    command = ["env", "CUDA_VISIBLE_DEVICES=0", *HOLD, "3G", "--after", start.path, "--until", end.path]
    jobs = [herd.submit("--gpu-ids", index, "--vram", "4G", "--", *command) for index in range(3)]
    assert [herd.until(job, "running")["gpus"] for job in jobs] == [[0], [1], [2]]
    start.open()

    for given in (1, 2):
        job = jobs[given]
        finding = until_finding(herd, job, "stray")
        assert re.search(f"given GPU {given}, but .* GPU 0", finding["message"])
        assert row(herd, "ls", job).split()[2:4] == ["running", str(given)]
        assert_shown(herd, job, finding)
        assert_shown_on_its_card(herd, job, finding)
    card = until_card(herd, 0, used_bytes=3 * (3 * GIB + CONTEXT))
    assert card["free_bytes"] == 20 * GIB - 2 * (3 * GIB + CONTEXT)
    assert sorted(process["job"] for process in card["processes"]) == jobs
    assert kinds(herd, jobs[0]) == []
    late = herd.submit("--gpu-ids", "0", "--vram", "16G", "--", "true")
    assert "GPU 0 has 13.5 GiB free" in why_waiting(herd, late)


# idle

LEARNER = """
card = hold.Card()
card.allocate(hold.size("2G"))
print("ready")
while True:
    card.work(0.02)
    time.sleep(float(sys.argv[1]) - 0.02)
"""


def test_a_learner_that_works_20_ms_in_every_5_s_is_idle_and_a_busier_one_is_not(herd):
    # Longer than the learner's period, so that its work is among the evidence.
    herd.env["GPUHERD_IDLE_AFTER"] = "6s"
    herd.cards("24G", "24G")
    busier = herd.submit("--", *program(LEARNER), "0.1")
    herd.until_logged(busier, "ready")
    learner = herd.submit("--", *program(LEARNER), "5")
    message = until_finding(herd, learner, "idle")["message"]
    assert re.search(r"holds 2\.\d+ GiB on GPU 1, at a mean utilisation of [01]\.\d% over 6s", message)
    assert "hardly any CPU" in message
    assert "idle" not in kinds(herd, busier)


def test_saturated_cpu_workers_are_named_as_the_likely_cause_of_idling(herd):
    herd.env["GPUHERD_IDLE_AFTER"] = "3s"
    herd.cards("24G")
    # They share one core, as on a crowded host, so none of them can get much of it.
    core = min(os.sched_getaffinity(0))
    workers = f"for _ in $(seq 6); do taskset -c {core} sh -c 'while :; do :; done' & done"
    job = herd.submit("--", "sh", "-c", f"{workers}; exec {shlex.join(HOLD)} 2G --seconds 600")
    message = until_finding(herd, job, "idle")["message"]
    assert re.search("[67] of its processes are busy on the CPU.*waits for work on the CPU.*crowded", message)


def test_a_job_that_works_on_the_wrong_card_is_not_called_idle_or_cpu_bound(herd):
    herd.cards("24G", "24G")
    astray = ["env", "CUDA_VISIBLE_DEVICES=0", *HOLD, "1G", "--work", "--seconds", "6"]
    errors = herd("run", "--gpu-ids", "1", "--idle-timeout", "4s", "--time", "5m", "--", *astray).stderr
    assert "the card that it strayed onto" in errors
    assert "--time 5m" in herd("show", 1).stdout


def test_idle_timeout_ends_a_job_that_does_no_gpu_work_but_not_one_that_does_a_little(herd):
    herd.cards("24G", "24G", "24G")
    options = ["--idle-timeout", "4s", "--"]
    learner = herd.submit(*options, *program(LEARNER), "1")
    herd.until_logged(learner, "ready")
    gate = herd.gate()
    holder = herd.submit(*options, *HOLD, "2G", "--until", gate.path)
    never_opens = herd.submit(*options, *gate.command)
    for job in herd.json("wait", holder, never_opens, status=1):
        assert job["verdict"] == "timeout"
        assert "no GPU work for 4s, its --idle-timeout" in job["message"]
    assert herd.show(learner)["state"] == "running"


# In a container


@pytest.fixture
def contained(herd):
    """Four cards, and a daemon in a pid namespace of its own, to which the driver gives the host's pids."""
    herd.env |= {"GPUHERD_IDLE_AFTER": "500ms", "GPUHERD_CAP": "off"}
    herd.cards("24G", "24G", "24G", "24G")
    herd.sim("set", "driver", "pid-offset=5000000")
    gate = herd.gate()
    unshare = ["unshare", "--user", "--map-root-user", "--pid", "--fork", "--kill-child", "--mount-proc"]
    container = herd.spawn([*unshare, "sh", "-c", f"gpuherd daemon start >&2 && echo up && {gate.shell}"])
    assert container.stdout.readline() == "up\n", container.stderr.read()
    yield herd
    herd("cancel", "--all")
    gate.open()
    container.wait(PATIENCE)


def test_host_pids_place_jobs_by_totals_and_get_no_job_accused_or_signalled(contained):
    herd, gate = contained, contained.gate()
    resting = hold(herd, gate, "9G", "--gpu-ids", "0", "--vram", "10G")["id"]
    occupy(herd, gate, "--gpu-ids", "1", "--vram", "12G")
    script = f"echo $$; exec {gate.shell}"
    namesake = herd.submit("--gpu-ids", "1", "--vram", "2G", "--", "sh", "-c", script)
    pid = int(herd.until_logged(namesake, "\n"))
    # Were these its own, it would be idle, far into its neighbour's share, and astray.
    foreign(herd, 1, "memory=16G", f"pid={pid}")
    foreign(herd, 2, "memory=5G", f"pid={pid}")

    # This job's finding shows that the others have had their time, and their readings.
    until_finding(herd, occupy(herd, gate, "--gpu-ids", "3")["id"], "unused")
    for job in herd.json("ls"):
        assert job["state"] == "running"
        assert {finding["kind"] for finding in job["findings"]} <= {"unused"}
    assert [process["job"] for card in gpus(herd) for process in card["processes"]] == [None] * 3

    assert herd.show(resting)["vram_bytes"] == 9 * GIB + CONTEXT
    too_large = herd.submit("--gpu-ids", "0,2", "--vram", "20G", "--", "true")
    assert re.search("GPU 0 has 14 GiB free.*GPU 2 has 19 GiB free", why_waiting(herd, too_large))
    assert hold(herd, gate, "15G", "--gpu-ids", "0,2", "--vram", "16G")["gpus"] == [2]

    (watchdog,) = (check for check in herd.json("doctor") if check["name"] == "watchdog")
    assert "another pid namespace" in watchdog["message"]
    assert "--pid=host" in watchdog["mend"]
