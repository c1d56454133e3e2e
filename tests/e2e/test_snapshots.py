"""`--snapshot` freezes a job's code, and `clean` removes it again without losing what jobs wrote."""

import os
import sys
from pathlib import Path

import pytest
import wire
from checkout import commit, git, make_checkout, put
from harness import HOLD, MIB, ROOT
from shell import Shell
from sweeps import native, start, trials

EVERYTHING = "--older-than", "0"


def snapshots(herd):
    return list(herd.state.glob("snapshots/*"))


def submit_held(herd, folder, *arguments, **options):
    """Returns the id of a job with a snapshot, and a function that lets it run and gives its output."""
    gate = herd.gate()
    earlier = herd.submit("--", *gate.command)
    job = herd.submit("--snapshot", "--after", earlier, *arguments, cwd=folder, **options)

    def release():
        gate.open()
        herd("wait", job, status=None)
        return herd.logs(job)

    return job, release


def test_a_job_runs_the_code_as_it_was_submitted(herd):
    library = make_checkout(herd, {"lib.txt": "lib\n"}, "library")
    put(herd.work, {"outside.txt": "outside\n"})
    folder = make_checkout(herd, {".gitignore": "data/\n", "edited.txt": "committed\n", "deleted.txt": ""})
    git(herd, folder, "submodule", "--quiet", "add", library, "library")
    head = commit(herd, folder, {})
    script = "cd ..; cat edited.txt library/lib.txt near far away data/set; ls del* 2>&-; git rev-parse HEAD"
    put(folder, {"edited.txt": "edited\n", "data/set": "old data\n", "new/run me": f"#!/bin/sh\n{script}"})
    (folder / "new/run me").chmod(0o755)
    (folder / "deleted.txt").unlink()
    for name, target in {
        "near": "edited.txt",
        "far": folder / "edited.txt",
        "away": "../outside.txt",
    }.items():
        (folder / name).symlink_to(target)

    job, release = submit_held(herd, folder / "new", "--", "./run me")
    later = {"edited.txt": "later\n", "library/lib.txt": "later\n", "new/run me": "", "deleted.txt": ""}
    commit(herd, folder, later | {"data/set": "new data\n"})
    herd("daemon", "stop")
    expected = f"edited\nlib\nedited\nedited\noutside\nnew data\n{head}\n"
    assert release() == expected

    shown = herd.show(job)
    assert (shown["folder"], shown["code"]["commit"], shown["code"]["dirty"]) == (
        str(folder / "new"),
        head,
        True,
    )
    assert (Path(shown["snapshot"]["tree"]) / "data").readlink() == folder / "data"
    herd("retry", job)
    herd("wait", job)
    assert herd.logs(job) == herd("replay", job).stdout == expected
    assert herd.execute(["sh", "-c", herd("replay", job, "--print").stdout]).stdout == expected
    assert len(snapshots(herd)) == 1


def test_absolute_paths_lead_to_frozen_code_but_outputs_stay_where_they_were_sent(herd):
    herd.env["GPUHERD_HOME"] = str(herd.folder / "it's a home")
    train = "import sys, listed, installed; print(1, listed.N, installed.N); open(sys.argv[1] + '/made', 'w')"
    files = {"train.py": train, "lib/listed.py": "N = 1", "src/installed.py": "N = 1", ".gitignore": "venv/"}
    folder = make_checkout(herd, files)
    herd.execute([sys.executable, "-m", "venv", "--without-pip", folder / "venv"])
    put(next(folder.glob("venv/lib/*/site-packages")), {"editable.pth": f"{folder}/src\n"})
    (link := herd.work / "link").symlink_to(folder)

    python = f"{folder}/venv/bin/python"
    env = {"PYTHONPATH": folder / "lib", "PWD": link, "PATH": f"{folder}/venv/bin:{herd.env['PATH']}"}
    line = f'python "{folder}/train.py" {folder} && cd {folder} && python train.py {folder}/lib'
    direct, release_direct = submit_held(
        herd, folder, "--", python, link / "train.py", folder / "src", env=env
    )
    _, release_line = submit_held(herd, folder, "--", "sh", "-c", line, env=env)
    put(folder, {name: text.replace("1", "2") for name, text in files.items()})
    assert (release_direct(), release_line()) == ("1 1 1\n", "1 1 1\n" * 2)
    assert all((folder / name / "made").exists() for name in (".", "lib", "src"))
    assert herd.show(direct)["command"][1] == str(link / "train.py")


def test_what_lies_beside_the_checkout_is_reached_and_never_cleaned(herd):
    folder = make_checkout(herd, {"a": ""})
    put(herd.work, {"datasets/set": "rows\n"})
    said = herd("run", "--snapshot", "--", "sh", "-c", "cat ../datasets/set; : >../datasets/made", cwd=folder)
    assert said.stdout == "rows\n"
    herd("clean", *EVERYTHING, "--yes")
    assert sorted(os.listdir(herd.work / "datasets")) == ["made", "set"] and snapshots(herd) == []


def test_git_finds_the_snapshot_of_a_clean_checkout_clean(herd):
    folder = make_checkout(herd, {".gitignore": "data*/\n"})
    put(folder, {"data/set": "", "data [2] /set": ""})
    assert herd("run", "--snapshot", "--", "git", "status", "--short", cwd=folder).stdout == ""


def test_a_script_that_is_only_linked_draws_a_warning(herd):
    folder = make_checkout(herd, {".gitignore": "scratch/\n", "train.sh": ""})
    put(folder, {"scratch/try.sh": ""})
    linked, copied = (
        herd("submit", "--snapshot", "--", "sh", script, cwd=folder).stderr
        for script in ("scratch/try.sh", "train.sh")
    )
    assert "scratch/try.sh is ignored" in linked and "not frozen" not in copied


def test_a_sweep_or_a_batch_is_frozen_once(herd):
    gate = herd.gate()
    folder = make_checkout(herd, {"train.sh": f"{gate.shell}; echo score=1"})
    file = native(herd, "sh train.sh", run_cap=2, concurrency=1, resources={"snapshot": True})
    sweep = start(herd, file, cwd=folder)
    batch = herd("submit", "--snapshot", "--from", "-", input="sh train.sh\n" * 3, cwd=folder).stdout.split()
    commit(herd, folder, {"train.sh": "echo score=2"})
    gate.open()
    herd("wait", "--all")
    herd("set", sweep, "--trials", 3)
    herd("resume", sweep)
    herd("wait", sweep)
    assert [trial["objective"] for trial in trials(herd)] == [1, 1, 1]
    assert {herd.logs(job) for job in batch} == {"score=1\n"}
    assert herd.show(sweep)["warnings"] == [] and len(herd.show(sweep)["code_versions"]) == 1
    assert len(snapshots(herd)) == 2


def test_what_one_snapshot_taught_of_a_jobs_memory_holds_for_the_next(herd):
    herd.cards("24G")
    folder = make_checkout(herd, {"a": ""})
    for _ in range(2):
        herd("run", "--snapshot", "--vram", "auto", "--", *HOLD, "2G", "--seconds", 1, cwd=folder)
    first, second = (herd.show(job)["reserved_vram_bytes"] for job in (1, 2))
    assert second < first / 2


def test_a_queue_can_freeze_all_its_jobs(herd):
    herd("queue", "add", "frozen", "--snapshot")
    folder = make_checkout(herd, {"a": ""})
    said = herd("run", "--queue", "frozen", "--", "pwd", cwd=folder).stdout
    assert said == herd.show(1)["snapshot"]["folder"] + "\n"


def test_the_python_client_takes_a_snapshot(herd):
    folder = make_checkout(herd, {"a": ""})
    script = (
        "import gpuherd as g; j = g.submit(['touch', 'b'], snapshot=True).wait(); print(j.folder, j.code)"
    )
    said = herd.execute(
        [sys.executable, "-c", script], cwd=folder, env={"PYTHONPATH": ROOT / "python"}
    ).stdout
    place, code = said.split()
    assert Path(place, "b").exists() and not (folder / "b").exists()
    assert git(herd, folder, "rev-parse", "HEAD").startswith(code)


@pytest.mark.limit("Files, folders and links in a snapshot")
@pytest.mark.limit("A snapshot")
def test_too_much_is_refused_with_what_to_ignore(herd):
    folder = make_checkout(herd, {"train.py": "", "weights/big.bin": ""})
    os.truncate(folder / "weights/big.bin", 300 * MIB)
    said = herd("submit", "--snapshot", "--", "true", cwd=folder, status=2).stderr
    assert "256 MiB" in said and "weights/big.bin" in said and ".gpuherdignore" in said

    put(folder, {".gpuherdignore": "weights/\n", "set/images/0": ""})
    for name in range(1, 20_001):
        os.link(folder / "set/images/0", folder / "set/images" / str(name))
    said = herd("submit", "--snapshot", "--", "true", cwd=folder, status=2).stderr
    assert "20000 files" in said and "set/images/ " in said and ".gitignore" in said
    assert not snapshots(herd)

    put(folder, {".gitignore": "set/\n"})
    herd("run", "--snapshot", "--", "ls", "weights/big.bin", "set/images/7", cwd=folder)
    assert herd.json("show")["id"] == 1


def test_a_snapshot_that_cannot_be_made_is_refused(herd):
    folder = make_checkout(herd, {".gitignore": "scratch/"})
    put(folder, {"scratch/try.py": ""})
    for cause, options in {
        "not in a git repository": {},
        "no git on the PATH": {"cwd": folder, "env": {"PATH": "/nowhere"}},
        "git ignores": {"cwd": folder / "scratch"},
    }.items():
        assert cause in herd("submit", "--snapshot", "--", "true", status=2, **options).stderr
    waiting = herd.submit("--after", herd.submit("--", *herd.gate().command), "--", "true", cwd=folder)
    assert "settled at submission" in herd("set", waiting, "--snapshot", status=2).stderr


@pytest.fixture
def project(herd):
    """Job 1 has run in a snapshot of it, and has written there and into an ignored folder."""
    script = "mkdir out; echo model >out/model.pt; echo more >>table.txt; echo 1 >data/made; echo loss=0.5"
    folder = make_checkout(herd, {"train.sh": script, "table.txt": "", ".gitignore": "data/"})
    put(folder, {"data/set": "precious"})
    assert (
        "out/model.pt and table.txt" in herd("run", "--snapshot", "--", "sh", "train.sh", cwd=folder).stderr
    )
    return folder


def test_clean_removes_the_code_and_the_log_but_nothing_that_a_job_wrote(herd, project):
    tree = Path(herd.show(1)["snapshot"]["tree"])
    assert "nothing to remove" in herd("clean", "--yes").stdout
    listed = herd("clean", *EVERYTHING)
    assert "1 log of job 1" in listed.stdout and "out/model.pt" in listed.stdout and "--yes" in listed.stderr
    assert not herd.json("clean", *EVERYTHING)["removed"]
    assert (tree / "train.sh").exists() and herd.logs(1) == "loss=0.5\n"

    removed = herd.json("clean", *EVERYTHING, "--yes")
    assert [(snapshot["ids"], snapshot["kept"]["files"]) for snapshot in removed["snapshots"]] == [([1], 2)]
    assert sorted(str(path.relative_to(tree)) for path in tree.rglob("*")) == [
        "out",
        "out/model.pt",
        "table.txt",
    ]
    assert sorted(os.listdir(project / "data")) == ["made", "set"]
    assert "nothing to remove" in herd("clean", *EVERYTHING).stdout

    shown = herd("show", 1).stdout
    assert (
        f"{tree} (cleaned)" in shown and "out/model.pt" in shown and "loss=0.5" in herd("metrics", 1).stdout
    )
    for *command, status in ("logs", 1), ("retry", 2), ("replay", 125), ("replay", "--print", 125):
        assert "has been cleaned" in herd(*command, 1, status=status).stderr
    assert wire.request(herd, "GET", "/v1/jobs/1/log") == (404, {"error": "this log has been cleaned"})


def test_clean_asks_on_a_terminal(herd, project):
    log = Path(herd.show(1)["log"])
    with Shell(herd) as shell:
        for answer, outcome in ("", "nothing was removed"), ("y", "Removed 1 log and 1 snapshot"):
            assert log.exists()
            shell.type("gpuherd clean --older-than 0\n")
            assert "the snapshot of job 1" in shell.expect(r"\[y/N\]")
            shell.type(answer + "\n")
            shell.expect(outcome)
    assert not log.exists()


def test_clean_spares_what_unfinished_work_needs(herd):
    gate = herd.gate()
    folder = make_checkout(herd, {"train.sh": f"echo score=1; [ $1 = 1 ] || {gate.shell}"})
    file = native(herd, "sh train.sh $GPUHERD_JOB_ID", run_cap=2, concurrency=1)
    sweep = start(herd, file, "--snapshot", cwd=folder)
    herd.until_logged(2, "score")
    herd("submit", "--snapshot", "--from", "-", input="sh train.sh 1\nsh train.sh 2\n", cwd=folder)
    herd("wait", 3)
    put(herd.state, {"snapshots/left-by-a-crash.draft/project/train.sh": ""})
    removed = herd.json("clean", *EVERYTHING, "--yes")
    assert [log["job"] for log in removed["logs"]] == [3]
    assert [snapshot["ids"] for snapshot in removed["snapshots"]] == [[]]

    gate.open()
    herd("wait", sweep, 4)
    herd("clean", *EVERYTHING, "--yes")
    assert not snapshots(herd)
    assert [trial["objective"] for trial in trials(herd)] == [1, 1]
    herd("set", sweep, "--trials", 3)
    assert "has been cleaned" in herd("resume", sweep, status=2).stderr
