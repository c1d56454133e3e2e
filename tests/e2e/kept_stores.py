"""Stores of released formats, kept in stores/. Run as a program, it adds one for the built binary's format:

    build/venv/bin/python tests/e2e/kept_stores.py

format-N.sql is the database. format-N.json has the spool's files, and what that release's commands showed.
"""

import contextlib
import json
import re
import shutil
import sqlite3
import sys
import tempfile
from pathlib import Path

from checkout import make_checkout
from harness import BUILD, ROOT, Herd, proc, wait_until
from sweeps import choice, native, nni_config, start

STORES = Path(__file__).parent / "stores"
CARDS = ["8G", "8G", "16G"]
OTHER_BOOT = "00000000-0000-4000-8000-000000000000"


def places(herd):
    """What stands for each path in a kept store. A folder comes before any that holds it."""
    return {"@STATE@": herd.state, "@FOLDER@": herd.folder, "@BUILD@": BUILD}


def database_of(herd):
    return contextlib.closing(sqlite3.connect(herd.state / "store.db"))


def format_of(herd):
    herd("daemon", "start")
    herd("daemon", "stop")
    with database_of(herd) as database:
        return database.execute("PRAGMA user_version").fetchone()[0]


def restore(herd, format):
    """Puts a kept store in the herd's home. Returns what was shown, by command, if that was kept."""

    def text_of(path):
        text = path.read_text()
        for name, place in places(herd).items():
            text = text.replace(name, str(place))
        return text

    for folder in (herd.home, herd.state.parent, herd.state):
        folder.mkdir(mode=0o700)
    with database_of(herd) as database:
        database.executescript(text_of(STORES / f"format-{format}.sql"))
    rest = STORES / f"format-{format}.json"
    kept = json.loads(text_of(rest)) if rest.exists() else {"files": {}, "shown": {}}
    for name, text in kept["files"].items():
        (herd.state / name).parent.mkdir(parents=True, exist_ok=True)
        (herd.state / name).write_text(text)
    return kept["shown"]


def named(herd, name):
    return next(job["id"] for job in herd.json("ls", "--all") if job["name"] == name)


def submit(herd, name, *options, script="echo loss=1", **keywords):
    return herd("submit", "--name", name, *options, "--", "sh", "-c", script, **keywords).stdout.split()[0]


def add_ended_jobs(herd):
    project = make_checkout(herd, {"train.sh": "echo epoch=1 loss=2; echo epoch=2 loss=0.5"})
    submit(herd, "frozen", "--snapshot", "--queue", "small", script="sh train.sh", cwd=project)
    failed = submit(herd, "failing", "--gpus", 0, "--retries", 1, script="echo 'KeyError: x'; exit 3")
    submit(herd, "orphan", "--gpus", 0, "--after", failed)
    submit(herd, "folds", "--gpus", 0, "--array", "2-4:2", script="echo fold=$GPUHERD_ARRAY_INDEX")
    submit(herd, "late", "--gpus", 0, "--time", "50ms", script="sleep 60")
    shutil.copy(ROOT / "sim" / "hold.py", herd.work)
    submit(herd, "measured", "--vram", "auto", script="python3 hold.py 1G --seconds 0.5")
    herd("wait", "--all", status=1)


def add_sweeps(herd):
    curve = "for epoch in 1 2 3; do echo epoch=$epoch score=${params.x} size=$epoch; done"
    rich = {
        "method": "tpe",
        "metric": None,
        "metrics": [{"name": "score", "goal": "maximize"}, {"name": "size", "goal": "minimize"}],
        "constraints": ["size <= 5"],
        "parameters": {
            "x": {"min": 0.01, "max": 1.0, "distribution": "log_uniform_values"},
            "cell": {"values": ["gru", "lstm"], "flag": "-c"},
            "wide": {"expr": "2 * x", "when": {"cell": "gru"}},
        },
        "first": [{"x": 0.5}],
    }
    herd("sweep", native(herd, curve, run_cap=2, concurrency=1, **rich))
    herd("sweep", native(herd, curve, run_cap=2, concurrency=1, early_terminate={"type": "median"}))
    herd("sweep", nni_config(herd, "echo default=1", {"x": choice(1, 2, 3)}, maxTrialNumber=1))
    herd("queue", "add", "closed", "--gpus", 0)
    herd("drain", "closed")
    start(herd, native(herd, run_cap=2, concurrency=1, repeats=2, resources={"queue": "closed"}))
    herd("pause", "s4")


def add_waiting_jobs(herd):
    held = submit(herd, "held", "--queue", "closed", "--priority", 5, "--mem", "1G", "--time", "1h")
    herd("pause", held)
    yielding = ["--preemptible", "--warn-signal", "USR1@30s", "--idle-timeout", "1h"]
    submit(herd, "follower", "--after-any", held, "--gpus", 2, *yielding)
    slurm = ["--slurm-partition", "long", "--slurm-account", "lab", "--slurm-gpu-types", "a100,h100"]
    slurm += ["--slurm-arg=--qos=high", "--slurm-reuse", "--slurm-max-pending", 3]
    container = ["--image", "example.org/train:1", "--mount", "/usr/share:/data:ro", "--shm-size", "1G"]
    herd("pause", submit(herd, "on-slurm", "--after", held, "--executor", "slurm", *slurm))
    herd("pause", submit(herd, "contained", "--after", held, *container))


def without_nulls(value):
    if isinstance(value, dict):
        return {key: without_nulls(member) for key, member in value.items() if member is not None}
    return [without_nulls(item) for item in value] if isinstance(value, list) else value


def look(herd):
    """The answers to commands that only read. Only what the store itself says is kept of them."""
    commands = ["ls --sweeps", "queue ls", "logs 1", "logs 2 --attempt 1", "metrics 1", "metrics 8"]
    commands += [f"show {job['id']}" for job in herd.json("ls", "--all")]
    shown = {command: json.loads(herd(*command.split(), "--json").stdout) for command in commands}
    for answer in shown.values():
        if isinstance(answer, dict):
            del answer["waiting"]
    return without_nulls(shown)


def fill(herd):
    """Returns what is shown of all but the last two jobs, which are left for the next daemon to adopt."""
    (tools := herd.folder / "tools").mkdir()
    for name in ("sbatch", "squeue", "scancel", "docker"):  # Looked for at submission, and never of use.
        (tools / name).symlink_to("/bin/true")
    herd.env["PATH"] = f"{tools}:/usr/bin:/bin"
    herd.cards(*CARDS)
    herd("queue", "add", "small", "--gpu-ids", "0,1", "--vram", "2G", "--max-running", 2)
    add_ended_jobs(herd)
    add_sweeps(herd)
    add_waiting_jobs(herd)
    herd("drain", 2)
    shown = look(herd)

    gate = herd.gate()
    herd.until_logged(submit(herd, "unheard", script=f"echo loss=4; {gate.shell}; exit 7"), "loss")
    herd.until_logged(submit(herd, "cut-off", script="echo loss=5; sleep 600"), "loss")
    herd("daemon", "stop")
    gate.open()
    wait_until(lambda: len(herd.processes()["keeper"]) == 1)
    return shown


def keep(herd, format, shown):
    def write(suffix, text):
        for name, place in places(herd).items():
            text = text.replace(str(place), name)
        text = text.replace(proc("sys", "kernel/random/boot_id").strip(), OTHER_BOOT)
        assert not re.search(rf"/{re.escape(herd.host)}\b|{re.escape(str(Path.home()))}/", text)
        (STORES / f"format-{format}{suffix}").write_text(text + "\n")

    with database_of(herd) as database:
        pragmas = [
            f"PRAGMA {name} = {database.execute(f'PRAGMA {name}').fetchone()[0]};"
            for name in ("application_id", "user_version")
        ]
        write(
            ".sql",
            "\n".join(
                [f"-- A store in format {format}, from kept_stores.py.", *pragmas, *database.iterdump()]
            ),
        )

    paths = [path for folder in ("live", "jobs", "snapshots") for path in (herd.state / folder).rglob("*")]
    files = {
        str(path.relative_to(herd.state)): path.read_text()
        for path in sorted(paths)
        if path.is_file() and not path.is_symlink() and ".git" not in path.parts
    }

    def lines(members):
        return ",\n".join(f"{json.dumps(key)}: {json.dumps(value)}" for key, value in members.items())

    write(".json", f'{{"files": {{\n{lines(files)}\n}}, "shown": {{\n{lines(shown)}\n}}}}')


def main():
    with tempfile.TemporaryDirectory() as folder, contextlib.closing(Herd(Path(folder))) as herd:
        herd.env["PATH"] = "/usr/bin:/bin"
        format = format_of(herd)
        if (STORES / f"format-{format}.sql").exists():
            sys.exit(f"format {format} is kept already, and a kept store never changes")
        keep(herd, format, fill(herd))


if __name__ == "__main__":
    main()
