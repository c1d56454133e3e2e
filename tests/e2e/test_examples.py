"""The examples, the demo and the installed program."""

import os
import re
import shutil
import subprocess
from pathlib import Path
from urllib.request import ProxyHandler, build_opener

import pytest
from cards import failed_allocations
from harness import BUILD, GPUHERD, ROOT
from shell import Shell
from sweeps import trials, use_nni


def test_the_demo_ends_with_a_best_trial_and_leaves_nothing_behind(herd):
    scratch = herd.folder / "tmp"
    scratch.mkdir()
    env = {"TMPDIR": scratch, "GPUHERD_HOME": None, "GPUHERD_SIM_STATE": None, "GPUHERD_CPUS": 2}
    output = herd.execute([ROOT / "tools" / "demo.sh", BUILD], env=env).stdout

    assert "simulated driver" in output
    assert re.search(r"http://127.0.0.1:\d+/\?token=.*gpuherd sweep", output, re.S)
    best = re.search(r"Best trial: job \d+, with val_acc ([\d.]+)\n +lr=.*\n$", output)
    assert best and float(best[1]) > 0.9, output
    assert list(scratch.iterdir()) == []


def test_on_a_terminal_the_demo_keeps_its_portal_open_until_enter(herd):
    scratch = herd.folder / "tmp"
    scratch.mkdir()
    with Shell(herd) as shell:
        shell.type(f"TMPDIR={scratch} GPUHERD_CPUS=2 {ROOT}/tools/demo.sh {BUILD}\n")
        link = re.search(r"still open: (\S+)", shell.expect("Press Enter"))[1]
        with build_opener(ProxyHandler({})).open(link) as answer:
            assert b"<title>gpuherd</title>" in answer.read()
        shell.run("")
    assert list(scratch.iterdir()) == []


def test_the_spirals_example_holds_memory_on_each_card_that_it_is_given(herd):
    herd.cards("8G", "8G")
    sweep = herd.json("sweep", "sweep.yaml", "--trials", 4, cwd=ROOT / "examples" / "spirals")
    assert sweep["counts"]["succeeded"] == 4
    assert all(card["peak_used_bytes"] > 0 for card in herd.sim_cards()) and failed_allocations(herd) == 0


def test_the_digits_example_passes_97_percent_from_an_installed_copy(herd):
    use_nni(herd)
    prefix = herd.folder / "prefix"
    herd.execute(["cmake", "--install", BUILD, "--prefix", prefix], env={"HOME": os.environ.get("HOME")})
    herd.launcher = [str(prefix / "bin" / "gpuherd")]
    del herd.env["LD_LIBRARY_PATH"]

    sweep = herd.json("sweep", "config.yml", cwd=prefix / "share/doc/gpuherd/examples/digits", timeout=300)
    assert (sweep["method"], sweep["counts"]["succeeded"]) == ("tpe", 15)
    assert sweep["best"]["objective"] > 0.97
    assert os.readlink(f"/proc/{herd.daemon_pid()}/exe") == herd.launcher[0]


def test_the_binary_needs_only_glibc(herd):
    needed = re.findall(r"NEEDED.*\[(.+?)\.so", herd.execute(["readelf", "--dynamic", GPUHERD]).stdout)
    assert "libc" in needed
    assert [
        name for name in needed if not re.fullmatch(r"lib(c|m|dl|rt|pthread|util)|ld-linux.*", name)
    ] == []


@pytest.fixture
def torch_folder():
    """The folder of a `python3` that has PyTorch."""
    probe = "import importlib.util, sys; sys.exit(importlib.util.find_spec('torch') is None)"
    for folder in ["/usr/bin", *os.get_exec_path()]:
        python = shutil.which("python3", path=folder)
        if python and subprocess.run([python, "-c", probe]).returncode == 0:
            return folder
    pytest.skip("needs a python3 with PyTorch, such as Debian's python3-torch")


def test_the_pytorch_example_learns_on_the_cpu_and_keeps_each_trials_weights(herd, torch_folder):
    env = {
        "PATH": f"{torch_folder}{os.pathsep}{herd.env['PATH']}",
        "OMP_NUM_THREADS": 1,
        "LD_LIBRARY_PATH": None,
    }
    options = ["--gpus", 0, "--trials", 2]
    sweep = herd.json(
        "sweep", "sweep.yaml", *options, cwd=ROOT / "examples" / "pytorch", env=env, timeout=300
    )

    assert sweep["counts"]["succeeded"] == 2
    assert sweep["best"]["objective"] > 0.5, "guessing among eight directions scores 0.125"
    for trial in trials(herd):
        assert "Training on cpu" in herd.logs(trial["id"]) and (Path(trial["dir"]) / "model.pt").exists()
