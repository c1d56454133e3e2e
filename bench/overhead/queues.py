"""The seconds that each queue takes over empty jobs, from their submission to the last one's end."""

import json
import re
import subprocess
import time

from .bench import AT_ONCE, Bench
from .commands import require, runner, timed
from .herd import Herd
from .isolation import time_peer

PATIENCE_SECONDS = 60


def xargs(bench: Bench, jobs: int) -> float:
    run = runner(bench.new_folder())
    return timed(lambda: run("xargs", f"-P{AT_ONCE}", "-n1", "/bin/sh", "-c", input="true\n" * jobs))


def gpuherd(bench: Bench, jobs: int) -> float:
    def run_jobs() -> None:
        herd("submit", "--gpus", "0", "--from", "-", input="true\n" * jobs)
        herd("wait", "--all")

    with Herd(bench.build, bench.new_folder()) as herd:
        seconds = timed(run_jobs)
        herd.require_succeeded(jobs)
    return seconds


def task_spooler(bench: Bench, jobs: int) -> float:
    def run_jobs() -> None:
        run("sh", "-ec", f"for job in $(seq {jobs}); do tsp /bin/sh -c true; done; tsp -w")
        while re.search(r"^\d+ +(running|queued)", run("tsp", "-l"), re.M):
            time.sleep(0.001)

    folder = bench.new_folder()
    # The socket's name is relative, since the folder's own may be too long for one.
    run = runner(folder, TS_SOCKET="socket", TMPDIR=str(folder), TS_MAXFINISHED=str(jobs))
    run("tsp", "-S", str(AT_ONCE))
    try:
        seconds = timed(run_jobs)
        succeeded = len(re.findall(r"^\d+ +finished +.*ts-out\.\w+ +0 ", run("tsp", "-l"), re.M))
    finally:
        run("tsp", "-K")
    require(succeeded == jobs, f"{succeeded} of task-spooler's {jobs} jobs succeeded")
    return seconds


def gnu_parallel(bench: Bench, jobs: int) -> float:
    folder = bench.new_folder()
    run = runner(folder, PARALLEL_SHELL="/bin/sh", PARALLEL_HOME=str(folder))
    parallel = bench.build / "parallel/usr/bin/parallel"
    return timed(lambda: run(parallel, "--plain", "--ungroup", f"-j{AT_ONCE}", input="true\n" * jobs))


def pueue(bench: Bench, jobs: int) -> float:
    def tasks() -> list[str]:
        return [
            json.dumps(task["status"]) for task in json.loads(run(*client, "status", "-j"))["tasks"].values()
        ]

    def run_jobs() -> None:
        run("sh", "-ec", f'for job in $(seq {jobs}); do "$@" add true; done', "sh", *client)
        # `pueue wait` looks only every two seconds.
        while not all("Done" in status for status in tasks()):
            time.sleep(0.05)

    folder, programs = bench.new_folder(), bench.build / "pueue" / "bin"
    socket, config = folder / "socket", folder / "pueue.yml"
    shared = {
        "pueue_directory": str(folder),
        "runtime_directory": str(folder),
        "unix_socket_path": str(socket),
    }
    config.write_text(json.dumps({"shared": shared | {"use_unix_socket": True}}))
    run = runner(folder)
    client = (str(programs / "pueue"), "--config", str(config))
    with subprocess.Popen([programs / "pueued", "--config", config], stdout=subprocess.DEVNULL) as server:
        try:
            deadline = time.monotonic() + PATIENCE_SECONDS
            while not socket.exists():
                require(server.poll() is None and time.monotonic() < deadline, "pueued did not start")
                time.sleep(0.01)
            run(*client, "parallel", str(AT_ONCE))
            seconds = timed(run_jobs)
            succeeded = sum("Success" in status for status in tasks())
        finally:
            server.terminate()
    require(succeeded == jobs, f"{succeeded} of pueue's {jobs} jobs succeeded")
    return seconds


def hyperqueue(bench: Bench, jobs: int) -> float:
    return time_peer(bench, "hyperqueue_jobs", jobs)


def ray(bench: Bench, jobs: int) -> float:
    return time_peer(bench, "ray_jobs", jobs)
