"""Each attempt records the code that it ran, and git is never in a job's way."""

import csv
import io
import json
import shutil

from checkout import commit, git, make_checkout, put
from harness import alive, wait_until
from sweeps import start, trials


def code_of(herd, folder, *command):
    job = herd.submit("--", *command or ["true"], cwd=folder)
    herd("wait", job)
    return wait_until(lambda: herd.show(job)["code"], f"the code of job {job}")


def wrap_git(herd, script):
    """Variables with which `git` runs `script` first."""
    put(herd.folder, {"bin/git": f'#!/bin/sh\n{script}\nexec {shutil.which("git")} "$@"\n'})
    (herd.folder / "bin/git").chmod(0o755)
    return {"PATH": f"{herd.folder / 'bin'}:{herd.env['PATH']}"}


def sweep_file(values):
    metric = {"name": "score", "goal": "maximize"}
    keys = {"method": "grid", "concurrency": 1, "metric": metric, "parameters": {"x": {"values": values}}}
    return json.dumps({"command": ["sh", "train.sh", "${params.x}"]} | keys)


def test_a_sweep_keeps_its_space_and_tells_its_trials_apart_when_the_branch_changes(herd):
    gate = herd.gate()
    script = f"echo $1 >out-$1.txt; echo score=$1 branch=%d; [ $GPUHERD_JOB_ID != 2 ] || {gate.shell}\n"
    folder = make_checkout(herd, {"train.sh": script % 1, "sweep.json": sweep_file([1, 2, 3, 4, 5, 6])})
    first = git(herd, folder, "rev-parse", "HEAD")
    git(herd, folder, "switch", "--quiet", "--create", "other")
    second = commit(herd, folder, {"train.sh": script % 2, "sweep.json": sweep_file([70, 80])})
    git(herd, folder, "switch", "--quiet", "main")

    sweep = start(herd, "sweep.json", cwd=folder)
    herd.until_logged(2, "branch=1")
    wait_until(lambda: herd.show(2)["code"])
    assert herd.show(sweep)["warnings"] == []
    git(herd, folder, "switch", "--quiet", "other")
    herd("daemon", "stop")
    gate.open()
    herd("wait", sweep)

    wait_until(lambda: all(trial["code"] for trial in trials(herd)))
    rows = list(csv.DictReader(io.StringIO(herd("export", sweep).stdout)))
    assert sorted(int(row["params.x"]) for row in rows) == [1, 2, 3, 4, 5, 6]
    ran = [(float(row["metrics.branch"]), row["code.commit"], row["code.dirty"]) for row in rows]
    assert ran == 2 * [(1, first, "false")] + 4 * [(2, second, "false")]
    assert f"ran different code: {first[:12]} and {second[:12]}." in herd("show", sweep).stdout
    assert second[:12] in herd("show", 6).stdout
    assert second[:12] in herd("export", sweep, "--format", "optuna").stdout


def test_edits_make_new_versions_and_outputs_do_not(herd):
    library = make_checkout(herd, {"lib.py": "1"}, "library")
    folder = make_checkout(herd, {"train.py": "1", "results.csv": "", "conf/metrics/top.yaml": "1"})
    git(herd, folder, "submodule", "--quiet", "add", library, "library")
    head = commit(herd, folder, {})
    assert code_of(herd, folder) == {"version": head[:12], "commit": head, "dirty": False}

    versions = {head[:12]}
    edits = (
        {"train.py": "2"},
        {"train.py": "3"},
        {"new.py": ""},
        {"new/__init__.py": ""},
        {"library/lib.py": "2"},
    )
    for edit in *edits, {"conf/metrics/top.yaml": "2"}:
        put(folder, edit)
        code = code_of(herd, folder)
        assert code["dirty"] and code["commit"] == head and code["version"] not in versions, edit
        versions.add(code["version"])
    put(folder, {"results.csv": "0.9", "model.pt": "", "notes.txt": "", "run-1/train.py": "a copy"})
    assert code_of(herd, folder) == code


def test_a_retry_keeps_each_attempts_code(herd):
    folder = make_checkout(herd, {"train.py": "1"})
    before = code_of(herd, folder)["commit"]
    after = commit(herd, folder, {"train.py": "2"})
    herd("retry", 1)
    herd("wait", 1)
    wait_until(lambda: herd.show(1)["code"])
    assert [attempt["code"]["commit"] for attempt in herd.show(1)["attempts"]] == [before, after]


def test_a_burst_of_jobs_shares_its_readings_and_leaves_the_index_alone(herd):
    folder = make_checkout(herd, {"train.py": "1"})
    (folder / "train.py").touch()  # Now a plain `git status` would write the index.
    index = (folder / ".git/index").stat()
    env = wrap_git(herd, f"echo >>{herd.folder}/calls")
    herd("submit", "--from", "-", input="true\n" * 200, cwd=folder, env=env)
    herd("wait", "--all")
    wait_until(lambda: all(job["code"] for job in herd.json("ls", "--all")))
    assert len((herd.folder / "calls").read_text()) < 100
    assert (folder / ".git/index").stat().st_ino == index.st_ino


def test_a_hung_git_holds_up_nothing_and_ends_with_the_daemon(herd):
    folder = make_checkout(herd, {"train.py": "1"})
    noted = herd.folder / "pid"
    env = wrap_git(herd, f"echo $$ >{noted}; {herd.gate().shell}")
    for _ in range(3):
        herd("run", "--", "true", cwd=folder, env=env)
    pid = int(wait_until(lambda: noted.exists() and noted.read_text()))
    assert herd.show(3)["code"] is None and alive(pid)
    assert code_of(herd, make_checkout(herd, {"a": ""}, "other"))
    herd("daemon", "stop")
    wait_until(lambda: not herd.pids(), patience=20)


def test_without_git_or_a_repository_the_code_is_unknown(herd):
    herd("run", "--", "true")
    herd("run", "--", "/bin/true", cwd=make_checkout(herd, {"a": ""}), env={"PATH": "/nowhere"})
    for job in 1, 2:
        assert herd.show(job)["code"] is None
        assert "Code         unknown" in herd("show", job).stdout
