"""Stand-ins for sbatch, squeue, scancel and sacct, which can be made to fail as a real controller does.

There is no daemon. A cluster is a folder, named by SLURM_CONF, and its jobs run on this machine. Only the
options and formats that gpuherd uses are known. Tests work the cluster through `Cluster`.
"""

import contextlib
import fcntl
import json
import os
import shlex
import signal
import sys
import time
from collections.abc import Iterator
from typing import Any

Job = dict[str, Any]
State = dict[str, Any]

COMMANDS = ("sbatch", "squeue", "scancel", "sacct")
PARTITIONS = ("main", "long")
LIVE = ("PENDING", "RUNNING", "COMPLETING")
PR_SET_CHILD_SUBREAPER = 36

# Slurm's own words.
TIMED_OUT = "Batch job submission failed: Socket timed out on send/recv operation"
DOWN = "Unable to contact slurm controller (connect failure)"
SUBMIT_LIMIT = (
    "QOSMaxSubmitJobPerUserLimit\nsbatch: error: Batch job submission failed: Job violates accounting/QOS "
    "policy (job submit limit, user's size and/or time limits)"
)


class Failure(Exception):
    pass


class Cluster:
    def __init__(self, folder: "os.PathLike[str] | str") -> None:
        self.folder = os.fspath(folder)

    def create(self, environment: dict[str, str], **settings: Any) -> None:
        """Makes the cluster, and points `environment` at it."""
        os.makedirs(self.path("bin"))
        for command in COMMANDS:
            with open(self.path(f"bin/{command}"), "w") as file:
                file.write(f'#!/bin/sh\nexec {shlex.join(this_program(command))} "$@"\n')
            os.chmod(file.name, 0o755)
        with open(self.path("state"), "w") as file:
            json.dump({"jobs": {}, "faults": {}, "slots": 8, "accounting": False, "forgets": False}, file)
        self.set(**settings)
        environment["SLURM_CONF"] = self.path("slurm.conf")
        environment["PATH"] = self.path("bin") + os.pathsep + environment["PATH"]

    def path(self, name: str) -> str:
        return os.path.join(self.folder, name)

    @contextlib.contextmanager
    def state(self) -> Iterator[State]:
        """Locked, and saved afterwards, once the jobs that have room have been started."""
        with open(self.path("lock"), "w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            state = self.read()
            yield state
            self.schedule(state)
            with open(self.path("state.new"), "w") as file:
                file.write(json.dumps(state))
            os.rename(file.name, self.path("state"))

    def read(self) -> State:
        with open(self.path("state")) as file:
            return dict(json.load(file))

    def set(self, **settings: Any) -> None:
        """`slots`: how many jobs run at once. `accounting`: sacct works.
        `forgets`: squeue lists no ended job. `broken_nodes`: what a job prints instead of starting.
        """
        with self.state() as state:
            state.update(settings)

    def fail(self, command: str, *faults: dict[str, Any]) -> None:
        """Replaces the faults of the command's next calls. One has the `error` to print, and may say that the
        call takes effect `anyway`, that it first hangs `until` a file exists, and that it is for `ever`.
        """
        with self.state() as state:
            state["faults"][command] = faults

    def jobs(self, *states: str) -> dict[str, Job]:
        return {id: job for id, job in self.read()["jobs"].items() if job["state"] in states or not states}

    def calls(self, command: str) -> list[dict[str, Any]]:
        """The monotonic time `at` which each began, and its `arguments`."""
        with open(self.path(f"{command}.calls"), "a+") as file:
            file.seek(0)
            return [json.loads(line) for line in file if line.endswith("\n")]

    def end(self, id: str, final: str, number: int = signal.SIGTERM) -> None:
        """Signals all of a job's processes, and gives it a `final` state. PENDING requeues it."""
        with self.state() as state:
            end(state["jobs"][id], final, number)

    def schedule(self, state: State) -> None:
        room = state["slots"] - sum(job["state"] in LIVE[1:] for job in state["jobs"].values())
        for id, job in state["jobs"].items():
            if job["state"] == "PENDING" and room > 0:
                room -= 1
                environment = self.submission(id)["environment"]
                quiet = [(os.POSIX_SPAWN_OPEN, fd, os.devnull, os.O_RDWR, 0) for fd in range(3)]
                command = [*this_program("node"), id]
                pid = os.posix_spawn(command[0], command, environment, file_actions=quiet, setsid=True)
                job.update(state="RUNNING", reason="None", pid=pid, starts=job["starts"] + 1)

    def submission(self, id: str) -> dict[str, Any]:
        """Its `options`, `script` and `environment`."""
        with open(self.path(f"{id}.json")) as file:
            return dict(json.load(file))


def this_program(role: str) -> list[str]:
    return [sys.executable, "-IS", os.path.abspath(__file__), role]


def descendants(root: int) -> list[int]:
    parents = {}
    for pid in filter(str.isdigit, os.listdir("/proc")):
        with contextlib.suppress(OSError), open(f"/proc/{pid}/stat", "rb") as file:
            parents[int(pid)] = int(file.read().rpartition(b")")[2].split()[1])
    found = [root]
    for ancestor in found:
        found += [pid for pid, parent in parents.items() if parent == ancestor]
    return found[1:]


def signal_all(root: int, number: int) -> None:
    for pid in descendants(root):
        with contextlib.suppress(ProcessLookupError):
            os.kill(pid, number)


def end(job: Job, final: str, number: int) -> None:
    if job["state"] == "PENDING":
        job.update(state=final, reason="None")
    elif job["state"] in LIVE:
        job.update(state="COMPLETING", final=final)
        signal_all(job["pid"], number)


def options_of(arguments: list[str]) -> dict[str, str]:
    return {word[2:].partition("=")[0]: word.partition("=")[2] for word in arguments if word.startswith("--")}


def sbatch(cluster: Cluster, state: State, arguments: list[str]) -> str:
    options = options_of(arguments)
    if options.get("partition", "main") not in PARTITIONS:
        raise Failure(
            f"invalid partition specified: {options['partition']}\n"
            "sbatch: error: Batch job submission failed: Invalid partition name specified"
        )
    id = str(len(state["jobs"]) + 1)
    with open(cluster.path(f"{id}.json"), "w") as file:
        json.dump({"options": options, "script": sys.stdin.read(), "environment": dict(os.environ)}, file)
    comment = options.get("comment", "(null)")
    state["jobs"][id] = {"state": "PENDING", "reason": "Resources", "comment": comment, "starts": 0}
    return f"{id}\n"


def squeue(cluster: Cluster, state: State, arguments: list[str]) -> str:
    options = options_of(arguments)
    if "format" not in options:
        return "UNLIMITED\n"  # A node asks how much time it has left.
    fields = {"%k": "comment", "%T": "state", "%r": "reason"}
    return "".join(
        "|".join(id if field == "%i" else job[fields[field]] for field in options["format"].split("|")) + "\n"
        for id, job in state["jobs"].items()
        if job["state"] in LIVE or (options.get("states") == "all" and not state["forgets"])
    )


def scancel(cluster: Cluster, state: State, arguments: list[str]) -> str:
    only = options_of(arguments).get("state")
    for id in arguments:
        if (job := state["jobs"].get(id)) and only in (None, job["state"]):
            end(job, "CANCELLED", signal.SIGTERM)
    return ""


def sacct(cluster: Cluster, state: State, arguments: list[str]) -> str:
    if not state["accounting"]:
        raise Failure("Slurm accounting storage is disabled")
    lines = (f"{id}|{state['jobs'][id]['state']}\n" for id in options_of(arguments)["jobs"].split(","))
    return "".join(lines).replace("CANCELLED", "CANCELLED by 0")


def run_on_node(cluster: Cluster, id: str) -> None:
    import ctypes  # Here, since every command would otherwise pay for it.

    ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    submission = cluster.submission(id)
    options, child, status = submission["options"], 0, 0
    with cluster.state() as state:
        job = state["jobs"][id]
        slurms = {"SLURM_JOB_ID": id, "SLURMD_NODENAME": "n1", "SLURM_RESTART_COUNT": str(job["starts"] - 1)}
        if "gres" in options:
            slurms["CUDA_VISIBLE_DEVICES"] = ",".join(map(str, range(int(options["gres"].split(":")[-1]))))
        script = submission["script"]
        if complaint := state.get("broken_nodes"):
            script = f"echo {shlex.quote(complaint)}; exit 127"
        output = options["output"].replace("%%", "%")
        files: list[Any] = [(os.POSIX_SPAWN_OPEN, 1, output, os.O_WRONLY | os.O_CREAT | os.O_APPEND, 0o600)]
        files.append((os.POSIX_SPAWN_DUP2, 1, 2))
        try:
            if job["state"] == "RUNNING":
                child = os.posix_spawn(
                    "/bin/sh", ["sh", "-c", script], os.environ | slurms, file_actions=files
                )
        except OSError:
            job.update(final="FAILED", reason="JobLaunchFailure")
    if child:
        status = os.waitpid(child, 0)[1]
    with contextlib.suppress(ChildProcessError):
        while True:
            signal_all(os.getpid(), signal.SIGKILL)
            os.wait()
    with cluster.state() as state:
        job = state["jobs"][id]
        job["state"] = job.pop("final", "FAILED" if status else "COMPLETED")
        if job["state"] == "PENDING":
            job["reason"] = "BeginTime"


def answer(cluster: Cluster, command: str, arguments: list[str]) -> str:
    with open(cluster.path(f"{command}.calls"), "a") as file:
        file.write(json.dumps({"at": time.monotonic(), "arguments": arguments}) + "\n")
    output = ""
    with cluster.state() as state:
        faults = state["faults"].get(command) or [{"anyway": True}]
        fault = faults[0] if faults[0].get("ever") else faults.pop(0)
        if fault.get("anyway"):
            output = globals()[command](cluster, state, arguments)
    while "until" in fault and not os.path.exists(fault["until"]):
        time.sleep(0.05)
    if "error" in fault:
        raise Failure(fault["error"])
    return output


def main(command: str, *arguments: str) -> None:
    cluster = Cluster(os.path.dirname(os.environ["SLURM_CONF"]))
    if command == "node":
        return run_on_node(cluster, *arguments)
    try:
        print(answer(cluster, command, list(arguments)), end="")
    except Failure as failure:
        sys.exit(f"{command}: error: {failure}")


if __name__ == "__main__":
    main(*sys.argv[1:])
