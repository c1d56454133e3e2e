"""What a job or sweep may ask of Slurm. The queue is drained, so nothing is submitted."""

import pytest
from sweeps import choice, native, nni_config, start, until_message

SLURM = ["--executor", "slurm"]


@pytest.fixture
def login_node(herd):
    herd("drain", "default")
    return herd


def test_this_machine_and_the_callers_cards_do_not_limit_a_job(login_node):
    herd = login_node
    large = herd.submit(*SLURM, "--gpus", 8, "--cpus", 4096, "--mem", "9T", "--", "true")
    plain = herd.submit(*SLURM, "--vram", "auto", "--", "true", env={"CUDA_VISIBLE_DEVICES": ""})
    assert herd.show(large)["waiting"]["reason"] == "drained"
    assert herd.show(plain)["options"] == {"gpus": "1", "executor": "slurm"}


@pytest.mark.parametrize(
    ("words", "reason"),
    [
        (["submit", *SLURM, "--gpu-ids", 0], "Slurm chooses the cards"),
        (["submit", *SLURM, "--vram", "8G"], "whole cards"),
        (["submit", *SLURM, "--image", "torch"], "no container"),
        (["submit", "--slurm-partition", "gpu"], "give --executor slurm too"),
        (["submit", *SLURM, "--slurm-arg=-p gpu"], "as one word"),
        (["submit", *SLURM, "--partition", "gpu"], "did you mean --slurm-partition?"),
        (["run", *SLURM], "gpuherd submit"),
    ],
)
def test_what_slurm_cannot_do_is_refused_with_the_reason(login_node, words, reason):
    assert reason in login_node(*words, "--", "true", status=125 if words[0] == "run" else 2).stderr


def test_a_job_that_moves_to_slurm_gets_its_default_of_one_gpu(login_node):
    job = login_node.submit("--", "true")
    login_node("set", job, *SLURM)
    moved = login_node.show(job)
    assert (moved["executor"], moved["options"]["gpus"], moved["slurm"]) == ("slurm", "1", None)
    assert "--print" in login_node("replay", job, status=125).stderr


def test_a_replay_script_keeps_the_cards_of_the_allocation_that_runs_it(login_node):
    job = login_node.submit(*SLURM, "--", "printenv", "CUDA_VISIBLE_DEVICES")
    script = login_node("replay", job, "--print").stdout
    assert login_node.execute(["sh", "-c", script], env={"CUDA_VISIBLE_DEVICES": "2,3"}).stdout == "2,3\n"


def test_a_queue_gives_its_jobs_the_executor_and_the_partition(login_node):
    herd = login_node
    herd("queue", "add", "big", *SLURM, "--slurm-partition", "gpu", "--gpus", 4, "--slurm-arg=--exclude=a,b")
    herd("drain", "big")
    job = herd.submit("--queue", "big", "--", "true")
    assert herd.show(job)["options"]["slurm_partition"] == "gpu"
    assert "--slurm-arg=--exclude=a,b" in herd("show", job).stdout


def test_a_sweep_file_has_the_settings_and_the_flag_chooses_where_it_runs(login_node):
    herd = login_node
    settings = {
        "partition": "gpu",
        "gpu_types": ["t4", "a100"],
        "args": ["--exclude=a,b", "-q=x"],
        "reuse": True,
    }
    file = native(herd, slurm=settings)
    assert "--executor" in herd("sweep", file, status=2).stderr
    sweep = start(herd, file, *SLURM)
    until_message(herd, sweep, "drained")
    assert herd.show(sweep)["options"] == {
        "gpus": "1",
        "executor": "slurm",
        "slurm_partition": "gpu",
        "slurm_gpu_types": "t4,a100",
        "slurm_arg": "--exclude=a,b\n-q=x",
        "slurm_reuse": "true",
    }
    assert herd.json("ls", "--sweep", sweep) == [], "a trial was drawn before it could be handed over"


def test_an_nni_config_for_this_machines_cards_runs_on_slurm_with_a_warning(login_node):
    service = {"platform": "local", "useActiveGpu": True, "gpuIndices": [0, 1]}
    file = nni_config(login_node, "true", {"x": choice(1, 2)}, trainingService=service, trialGpuNumber=1)
    (warning,) = login_node.show(start(login_node, file, *SLURM))["warnings"]
    assert "gpuIndices" in warning


def test_flags_give_any_sweep_its_time_cores_and_ram(login_node):
    for file in (native(login_node), nni_config(login_node, "true", {"x": choice(1, 2)})):
        sweep = start(login_node, file, *SLURM, "--time", "2h", "--cpus", 6, "--mem", "32G")
        options = login_node.show(sweep)["options"]
        assert (options["time"], options["cpus"], options["mem"]) == ("2h", "6", f"{32 << 30}B")


def test_sbatch_lines_draw_a_warning_only_where_slurm_would_be_expected_to_read_them(login_node):
    herd = login_node
    (herd.work / "job.sh").write_text("#!/bin/sh\n#SBATCH --gres=gpu:4\n")
    warning = "#SBATCH lines of job.sh have no effect"
    assert herd("submit", "--", "sh", "job.sh").stderr == ""
    assert warning in herd("sweep", native(herd), *SLURM, "--command", "sh job.sh", "--detach").stderr
    herd("queue", "set", "default", *SLURM)
    assert warning in herd("submit", "--", "sh", "job.sh").stderr
