"""How the daemon starts and stops, and where it keeps its state."""

import os
import shutil
import signal
import time
from pathlib import Path

import pytest
from harness import alive, proc, stat_of, wait_until
from shell import Shell


def test_status_and_stop_start_nothing(herd):
    assert "no daemon" in herd("daemon", "status", status=1).stderr
    herd("daemon", "stop")
    assert herd.pids() == []


def test_stop_returns_when_the_daemon_has_gone(herd):
    pid = herd.json("daemon", "start")["pid"]
    assert herd.json("daemon", "start")["pid"] == pid
    herd("daemon", "stop")
    assert not alive(pid)


def test_restart_starts_the_daemon_itself_though_a_command_waits_to(herd):
    gate = herd.gate()
    job = herd.submit(*gate.command)
    herd.until(job, "running")
    waiter = herd.popen("wait", job)
    for cpus in (3, 4, 5):
        daemon = herd.json("daemon", "restart", "--pid-file", "pid", env={"GPUHERD_CPUS": cpus})
        assert (daemon["cpus"], herd.processes()["daemon"]) == (cpus, [daemon["pid"]])
        assert (herd.work / "pid").read_text() == f"{daemon['pid']}\n"
    gate.open()
    assert waiter.wait() == 0


def test_restart_keeps_the_daemon_if_it_could_start_no_other(herd):
    pid = herd.json("daemon", "restart")["pid"]
    assert "inside a job" in herd("run", "gpuherd", "daemon", "restart", status=1).stderr
    (herd.home / "config.yaml").write_text("cpus: [\n")
    assert "config.yaml" in herd("daemon", "restart", status=2).stderr
    assert herd.daemon_pid() == pid


def test_twenty_first_commands_start_one_daemon(herd):
    gate = herd.gate()
    clients = [herd.spawn(["sh", "-c", f"{gate.shell}; exec gpuherd submit true"]) for _ in range(20)]
    gate.open()
    assert sorted(int(client.stdout.read()) for client in clients) == list(range(1, 21))
    assert herd.processes()["daemon"] == [herd.daemon_pid()]
    herd("wait", *range(1, 21))


def test_the_daemon_keeps_nothing_of_the_shell_that_started_it(herd):
    herd.cards("24G", "24G")
    with Shell(herd) as shell:
        shell.run("CUDA_VISIBLE_DEVICES=1 gpuherd submit true 7>held <&7")
        herd("wait", 1)
        roles = herd.processes()
        for pid in roles["daemon"] + roles["spawner"] + roles["sampler"]:
            _, _, _, session, terminal, *_ = stat_of(pid)
            assert (int(session) != shell.process.pid, terminal) == (True, "0")
            held = [
                os.path.realpath(link) for link in [f"/proc/{pid}/cwd", *Path(f"/proc/{pid}/fd").iterdir()]
            ]
            assert not [path for path in held if path.startswith((str(herd.work), "/dev/pts/"))]
    herd("run", "--gpus", 2, "true")


def test_a_daemon_started_with_signals_ignored_and_streams_closed_works(herd):
    herd.execute(["bash", "-c", "trap '' CHLD TERM INT PIPE; gpuherd daemon start <&- >&- 2>&-"], status=None)
    assert herd.daemon_pid()
    assert herd.json("wait", herd.submit("sh", "-c", "kill $$"), status=1)[0]["signal"] == signal.SIGTERM


def test_jobs_go_on_after_logging_out(herd):
    runtime, gate = herd.folder / "runtime", herd.gate()
    runtime.mkdir()
    herd.env |= {"XDG_RUNTIME_DIR": runtime, "GPUHERD_CPUS": "1"}
    with Shell(herd) as shell:
        assert shell.run(f"gpuherd submit {gate.shell}; gpuherd submit touch finished").split() == ["1", "2"]
        pid = herd.daemon_pid()
        herd.until(1, "running")
    shell.process.wait()
    shutil.rmtree(runtime)
    gate.open()
    wait_until((herd.work / "finished").exists)
    herd("wait", 1, 2)
    assert len(herd.json("ls")) == 2
    assert herd.daemon_pid() == pid


def test_a_daemon_is_never_started_from_inside_a_job(herd):
    gate = herd.gate()
    inside = 'env -i GPUHERD_HOME="$GPUHERD_HOME" "$(command -v gpuherd)" ls'
    herd.until_logged(herd.submit("sh", "-c", f"echo up; {gate.shell}; {inside}; echo $? >status"), "up")
    herd("daemon", "stop")
    gate.open()
    wait_until(lambda: herd.pids() == [])
    assert (herd.work / "status").read_text() == "1\n"
    assert "gpuherd daemon start" in herd.logs(1)


def test_an_idle_daemon_does_not_wake(herd):
    herd.cards("24G")
    herd("wait", herd.submit("true"))
    pids = herd.pids()

    def switches():
        tasks = [f"{pid}/task/{task.name}" for pid in pids for task in Path(f"/proc/{pid}/task").glob("*")]
        return [line for task in tasks for line in proc(task, "status").splitlines() if "ctxt_sw" in line]

    def slept_through_twenty_sample_intervals():
        before = switches()
        time.sleep(1)
        return switches() == before

    wait_until(slept_through_twenty_sample_intervals)


def test_settings_come_from_the_file_unless_a_variable_overrides_them(herd):
    herd.home.mkdir()
    (herd.home / "config.yaml").write_text("cpus: 3\n")
    assert herd.json("daemon", "start")["cpus"] == 8
    herd("daemon", "stop")
    assert herd.json("daemon", "start", env={"GPUHERD_CPUS": None})["cpus"] == 3


def test_a_home_longer_than_a_socket_address_works(herd):
    herd.env["GPUHERD_HOME"] = str(herd.folder.joinpath(*["a rather long name, 100% odd? " * 4] * 6))
    herd("wait", herd.submit("echo", "behind"))
    assert herd.logs(1) + herd("run", "echo", "in front").stdout == "behind\nin front\n"


@pytest.mark.parametrize("place", ["relative", "xdg", "account"])
def test_every_way_to_name_the_state_folder_reaches_one_daemon(herd, place):
    env, state = {
        "relative": ({"GPUHERD_HOME": "near"}, herd.work / "near/state"),
        "xdg": ({"GPUHERD_HOME": None, "XDG_STATE_HOME": herd.folder / "xdg"}, herd.folder / "xdg/gpuherd"),
        "account": ({"GPUHERD_HOME": None}, herd.folder / ".local/state/gpuherd"),
    }[place]
    try:
        assert herd("run", "echo", "works", env=env).stdout == "works\n"
        assert herd.json("daemon", "status", env=env)["state_folder"] == str(state / herd.host)
    finally:
        herd("daemon", "stop", env=env)
