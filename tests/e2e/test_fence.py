"""The fence, the probes that come before it and the cap, and what `doctor` says of them."""

import json
import os
import shlex
import shutil
import sys
import tempfile
from pathlib import Path

import pytest
from cards import foreign, gpus, hold, occupy, until_card, uuid_of
from harness import BUILD, GIB, HOLD, ROOT, Herd, alive, kill, needs_root, wait_until
from shell import Shell

NOBODY = 65534
AS_NOBODY = ["setpriv", f"--reuid={NOBODY}", f"--regid={NOBODY}", "--clear-groups"]
# Another account may be unable to read the interpreter that runs the tests.
SYSTEM_PYTHON = "/usr/bin/python3"

SEEN = """
import ctypes, json, os, hold
nvml, count, uuid = ctypes.CDLL("libnvidia-ml.so.1"), ctypes.c_uint(), ctypes.create_string_buffer(96)
assert nvml.nvmlInit_v2() == nvml.nvmlDeviceGetCount_v2(ctypes.byref(count)) == 0
seen = {"list": os.environ.pop("CUDA_VISIBLE_DEVICES"), "nvml": [], "cuda": []}
for index in range(count.value):
    handle = ctypes.c_void_p()
    nvml.nvmlDeviceGetHandleByIndex_v2(index, ctypes.byref(handle))
    nvml.nvmlDeviceGetUUID(handle, uuid, 96)
    seen["nvml"].append(uuid.value.decode())
try:
    while True:
        seen["cuda"].append(hold.Card(len(seen["cuda"])).uuid)
except hold.CudaError:
    print(json.dumps(seen))
"""


@pytest.fixture(params=["own account", "unprivileged"])
def user(request):
    """A herd whose files all accounts can reach. Under root, the second one runs as nobody."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        herd = Herd(folder)
        for path in ("bin/gpuherd", "sim/libcuda.so.1", "sim/libnvidia-ml.so.1"):
            shutil.copy(BUILD / path, folder)
        shutil.copy(ROOT / "sim" / "hold.py", herd.work)
        herd.env |= {"LD_LIBRARY_PATH": name, "PATH": f"{name}:/usr/bin:/bin"}
        herd.cards("24G", "24G", "24G", "24G")
        herd.uid, herd.python, herd.launcher = os.geteuid(), sys.executable, [folder / "gpuherd"]
        if request.param == "unprivileged" and herd.uid == 0:
            herd.uid, herd.python, herd.launcher = NOBODY, SYSTEM_PYTHON, AS_NOBODY + herd.launcher
            for path in (folder, *folder.rglob("*")):
                os.chown(path, NOBODY, NOBODY)
        yield herd
        herd.close()


def seen_by(user, *options):
    return json.loads(user("run", *options, "--", user.python, "-c", SEEN).stdout)


def contexts_opened(herd):
    return [card["contexts_opened"] for card in herd.sim_cards()]


def doctor(herd, **options):
    return {check["name"]: check for check in herd.json("doctor", **options)}


def probes_of(herd):
    return herd.processes()["probe"]


def hung_probe(herd, *options):
    """Submits a job whose probe hangs. It has a driver of its own, so that the daemon's still answers."""
    herd("daemon", "start")
    env = {"GPUHERD_SIM_STATE": herd.folder / "hung"}
    for words in (["init", "24G", "24G"], ["set", "driver", "hang=yes"]):
        herd.execute([BUILD / "bin" / "gpuherd-sim", *words], env=env)
    job = herd.submit("--fence", *options, "--", "echo", "ran", env=env)
    wait_until(lambda: probes_of(herd), "the probe")
    return job, lambda: herd.execute([BUILD / "bin" / "gpuherd-sim", "set", "driver", "hang=no"], env=env)


def is_capped(herd, job):
    """For a job that ran `env`."""
    herd("wait", job)
    return "LD_PRELOAD=" in herd.logs(job)


def test_behind_the_fence_cuda_and_nvml_show_only_the_jobs_cards_from_zero(user):
    given = ["--gpus", 2, "--gpu-ids", "1,3"]
    everything, two = [uuid_of(index) for index in range(4)], [uuid_of(1), uuid_of(3)]
    assert seen_by(user, *given, "--fence") == {"list": "0,1", "nvml": two, "cuda": two}
    assert seen_by(user, *given) == {"list": "1,3", "nvml": everything, "cuda": everything}


def test_a_fenced_job_with_no_gpu_sees_none(user):
    assert seen_by(user, "--gpus", 0, "--fence") == {"list": "", "nvml": [], "cuda": []}
    assert contexts_opened(user) == [0] * 4


def test_a_wrapper_that_sets_gpu_0_leaves_each_fenced_job_on_its_own_card(user):
    gate = user.gate()
    wrapped = ["env", "CUDA_VISIBLE_DEVICES=0", user.python, "hold.py", "1G", "--until", gate.path]
    jobs = [user.submit("--fence", "--gpu-ids", index, "--", *wrapped) for index in range(3)]
    for index, job in enumerate(jobs):
        assert user.until_logged(job, "\n") == uuid_of(index) + "\n"
    wait_until(
        lambda: [[it["job"] for it in card["processes"]] for card in gpus(user)] == [[1], [2], [3], []]
    )
    assert [(user.show(job)["findings"], user.show(job)["notes"]) for job in jobs] == [([], [])] * 3


def test_a_fenced_job_cannot_open_a_second_card(user):
    stray = ["env", "CUDA_VISIBLE_DEVICES=0,1", user.python, "hold.py", "--device", 0, "--device", 1]
    done = user("run", "--fence", "--gpu-ids", 2, "--", *stray, status=1)
    assert "CUDA_ERROR_INVALID_DEVICE" in done.stderr
    assert [count > 0 for count in contexts_opened(user)] == [False, False, True, False]


def test_a_fenced_job_keeps_its_account_and_folder_and_is_ended_whole(user):
    script = "id -u; pwd; touch made; setsid sleep 600 & echo $!; echo up; wait"
    job = user.submit("--fence", "--", "sh", "-c", script)
    uid, folder, detached, _ = user.until_logged(job, "up\n").split()
    assert (int(uid), folder, (user.work / "made").stat().st_uid) == (user.uid, str(user.work), user.uid)
    user("cancel", job)
    assert not alive(int(detached))


def test_a_fenced_job_whose_keeper_is_killed_is_found_by_its_mark(user):
    job = user.submit("--fence", "--", "sh", "-c", "echo $$; exec sleep 600")
    pid = int(user.until_logged(job, "\n"))
    kill(*user.processes()["keeper"])
    assert user.until(job, "failed")["verdict"] == "lost"
    assert not alive(pid)


PRIVATE_DEV = """
set -e
mount -t tmpfs -o mode=755 tmpfs dev
mkdir dev/pts dev/shm
mount --rbind /dev/pts dev/pts
mount -t tmpfs tmpfs dev/shm
cp -a /dev/null /dev/zero /dev/urandom /dev/tty dev
mknod -m 666 dev/ptmx c 5 2
ln -s /proc/self/fd dev/fd
cp "$GPUHERD_SIM_STATE".dev/* dev
echo from-outside > dev/shm/note
mount --rbind dev /dev
rm -r "$GPUHERD_SIM_STATE".dev
ln -s /dev "$GPUHERD_SIM_STATE".dev
exec "$@"
"""
USES_DEV = """
import multiprocessing, os
multiprocessing.Lock()
master, slave = os.openpty()
os.write(slave, b"x")
assert os.read(master, 1) == b"x"
assert os.path.samefile(os.ttyname(slave), "/dev/pts/" + os.path.basename(os.ttyname(slave)))
assert os.ttyname(0).startswith("/dev/pts/") and os.isatty(os.open("/dev/tty", os.O_RDWR))
assert len(open("/dev/urandom", "rb").read(8)) == 8 and "0" in os.listdir("/dev/fd")
print("nothing", file=open("/dev/null", "w"))
print(open("/dev/shm/note").read().strip(), *sorted(name for name in os.listdir("/dev") if "nvidia" in name))
"""


@needs_root
def test_with_the_nodes_in_dev_all_else_there_still_works(user):
    # Only the daemon and its jobs see this /dev.
    (user.work / "dev").mkdir()
    (user.work / "uses_dev.py").write_text(USES_DEV)
    user.execute(["unshare", "--mount", "sh", "-c", PRIVATE_DEV, "sh", *user.launcher, "daemon", "start"])
    command = [*user.launcher, "run", "--fence", "--gpu-ids", "1", "--", user.python, "uses_dev.py"]
    with Shell(user) as shell:
        assert "from-outside nvidia2 nvidiactl\r\n" in shell.run(shlex.join(map(str, command)))
    assert seen_by(user, "--gpu-ids", 1, "--fence")["cuda"] == [uuid_of(1)]
    assert len(seen_by(user)["cuda"]) == 4


def test_each_probe_runs_once_and_is_not_the_jobs_use(herd):
    herd.cards("24G")
    for _ in range(3):
        herd("run", "--fence", "--vram", "2G", "true")
    assert contexts_opened(herd) == [2]
    assert not herd.show(1)["peak_vram_bytes"]
    until_card(herd, 0, processes=[], used_bytes=0)


def test_a_job_is_both_fenced_and_capped(user):
    command = ["run", "--fence", "--gpu-ids", 2, "--vram", "2G", "--", user.python, "hold.py"]
    assert user(*command, "1G").stdout == uuid_of(2) + "\n"
    assert "CUDA_ERROR_OUT_OF_MEMORY" in user(*command, "3G", status=1).stderr


def test_jobs_that_start_together_on_one_card_all_get_the_cap(herd):
    herd.cards("24G")
    jobs = herd("submit", "--vram", "2G", "--from", "-", input="env\n" * 6).stdout.split()
    assert [is_capped(herd, job) for job in jobs] == [True] * 6
    assert contexts_opened(herd) == [1]


def test_no_probe_runs_on_a_card_that_someone_holds(herd):
    herd.cards("24G", "24G")
    foreign(herd, 0, "memory=1G")
    job = herd.submit("--fence", "--gpu-ids", 0, "--vram", "2G", "env")
    assert not is_capped(herd, job)
    assert "nobody else holds" in herd.show(job)["notes"][0]
    assert contexts_opened(herd) == [0, 0]


def test_a_job_with_another_libcuda_does_not_rely_on_this_ones_probe(herd):
    herd.cards("24G")
    (herd.work / "lib").mkdir()
    (herd.work / "lib" / "libcuda.so.1").write_text("not a library")
    assert is_capped(herd, herd.submit("--vram", "2G", "env"))
    broken = herd.submit("--vram", "2G", "env", env={"LD_LIBRARY_PATH": f"lib:{BUILD / 'sim'}"})
    assert (is_capped(herd, broken), herd.show(broken)["notes"]) == (False, [])
    assert is_capped(herd, herd.submit("--vram", "2G", "env", env={"LD_LIBRARY_PATH": f".:{BUILD / 'sim'}"}))
    assert contexts_opened(herd) == [1]


def test_a_job_submitted_from_a_capped_job_does_not_inherit_its_cap(herd):
    herd.cards("24G")
    assert "LD_PRELOAD=" in herd("run", "--vram", "1G", "sh", "-c", "env; gpuherd submit env").stdout
    assert not is_capped(herd, 2)


def test_where_nothing_can_be_hidden_a_job_runs_unfenced_and_says_why(herd):
    herd.cards("24G", "24G")
    shutil.rmtree(herd.folder / "cards.dev")
    assert herd("run", "--fence", "--gpu-ids", 1, "--", *HOLD).stdout == uuid_of(1) + "\n"
    (note,) = herd.show(1)["notes"]
    assert "without --fence" in note and "behind the fence, CUDA shows" in note
    assert doctor(herd)["fence"]["status"] == "warning"


def test_where_namespaces_are_forbidden_doctor_says_how_to_allow_them(herd):
    herd.cards("24G", "24G")
    # The limit belongs to the user namespace that is made here, so the machine's does not change.
    forbid = 'echo 0 > /proc/sys/user/max_mnt_namespaces && exec "$@"'
    herd.launcher = ["unshare", "--user", "--map-root-user", "sh", "-c", forbid, "sh", *herd.launcher]
    herd("run", "--fence", "true")
    assert "cannot make a user namespace" in herd.show(1)["notes"][0]
    checks = doctor(herd)
    assert (checks["fence"]["status"], checks["cap"]["status"]) == ("warning", "ok")
    assert "max_user_namespaces" in checks["fence"]["mend"]


def test_a_job_can_be_cancelled_while_its_probe_hangs(herd):
    herd.cards("24G", "24G")
    job, _ = hung_probe(herd)
    herd("cancel", job)
    assert (herd.show(job)["state"], herd.logs(job), probes_of(herd)) == ("cancelled", "", [])
    assert herd("run", "--fence", "--gpu-ids", 1, "printenv", "CUDA_VISIBLE_DEVICES").stdout == "0\n"


def test_a_probe_that_hangs_is_killed_and_its_job_runs(herd):
    herd.cards("24G", "24G")
    job, _ = hung_probe(herd)
    assert "no answer" in herd.until(job, "succeeded")["notes"][0]
    assert (herd.logs(job), probes_of(herd)) == ("ran\n", [])


def test_a_probe_ends_with_its_keeper(herd):
    herd.cards("24G", "24G")
    hung_probe(herd)
    (probe,) = probes_of(herd)
    wait_until(lambda: Path(f"/proc/{probe}/comm").read_text() == "gpuherd-probe\n")
    kill(*herd.processes()["keeper"])
    wait_until(lambda: not alive(probe), "the probe's end", patience=30)


def test_a_job_that_starts_during_anothers_probe_waits_for_the_result(herd):
    herd.cards("24G", "24G")
    options = ["--gpu-ids", 1, "--vram", "2G"]
    _, release = hung_probe(herd, *options)
    second = herd.until(herd.submit("--fence", *options, "printenv", "CUDA_VISIBLE_DEVICES"), "running")["id"]
    release()
    assert (herd.until(second, "succeeded")["notes"], herd.logs(second)) == ([], "0\n")


def test_doctor_finds_all_three_in_force(user):
    checks = doctor(user)
    assert [checks[name]["status"] for name in ("cap", "watchdog", "fence")] == ["ok"] * 3
    user("run", "--fence", "--vram", "1G", "true")
    assert sum(contexts_opened(user)) == 2


def test_doctor_leaves_held_cards_alone(herd):
    herd.cards("24G")
    occupy(herd, herd.gate())
    checks = doctor(herd)
    assert all("not been tried" in checks[name]["message"] for name in ("cap", "fence"))
    assert contexts_opened(herd) == [0]


def test_doctor_respects_the_setting_that_turns_the_cap_off(herd):
    herd.cards("24G")
    herd.env["GPUHERD_CAP"] = "off"
    assert "`cap` is off" in doctor(herd)["cap"]["message"]
    assert contexts_opened(herd) == [1]


def test_doctor_tries_a_failed_probe_again_and_jobs_then_trust_it(herd):
    herd.cards("24G")
    herd("gpus")
    assert "cuInit" in doctor(herd, env={"GPUHERD_SIM_STATE": None})["cap"]["message"]
    assert not is_capped(herd, herd.submit("--vram", "1G", "env"))
    assert doctor(herd)["cap"]["status"] == "ok"
    assert is_capped(herd, herd.submit("--vram", "1G", "env"))


@pytest.mark.parametrize(
    ("fault", "words"),
    [
        (("driver", "pid-offset=5000000"), "another pid namespace"),
        (("driver", "processes=hidden"), "lists no process"),
        (("0", "unsupported=processes"), "does not list processes"),
        (("0", "unsupported=process-memory"), "how much memory each process holds"),
    ],
)
def test_doctor_explains_what_the_watchdog_cannot_see(herd, fault, words):
    herd.cards("24G")
    herd.sim("set", *fault)
    hold(herd, herd.gate(), "1G")
    check = doctor(herd)["watchdog"]
    assert (check["status"], words in check["message"]) == ("warning", True)


def test_in_a_container_a_host_pid_that_matches_a_job_by_chance_is_not_that_job(herd):
    herd.cards("24G", "24G")
    gate = herd.gate()
    script = f"""
        gpuherd submit --gpu-ids 0 -- {shlex.join(HOLD)} 1G --until {gate.path}
        gpuherd submit --gpus 0 -- sh -c 'echo $$; exec sleep 600'
        until gpuherd logs 1 | grep GPU && pid=$(gpuherd logs 2 | grep .); do sleep 0.05; done
        gpuherd-sim foreign 1 memory=1G
        gpuherd-sim foreign 1 memory=2G pid=$pid
        gpuherd gpus --json > gpus.json
    """
    container = ["unshare", "--user", "--map-root-user", "--pid", "--fork", "--kill-child", "--mount-proc"]
    herd.execute([*container, "sh", "-c", script])
    cards = json.loads((herd.work / "gpus.json").read_text())["gpus"]
    assert [process["job"] for process in cards[0]["processes"]] == [1]
    assert [(process["job"], process["name"]) for process in cards[1]["processes"]] == [(None, None)] * 2
    assert cards[1]["free_bytes"] == 21 * GIB


@pytest.mark.parametrize(
    ("options", "env", "expected"),
    [
        (["--vram", "2G"], {}, "true false"),
        (["--vram", "auto"], {}, "true false"),
        (["--vram", "2G"], {"XLA_PYTHON_CLIENT_PREALLOCATE": "true"}, "true true"),
        ([], {}, ""),
    ],
)
def test_a_job_that_may_share_is_told_not_to_preallocate(herd, options, env, expected):
    herd.cards("24G")
    script = "echo $TF_FORCE_GPU_ALLOW_GROWTH $XLA_PYTHON_CLIENT_PREALLOCATE"
    assert herd("run", *options, "sh", "-c", script, env=env).stdout == expected + "\n"
