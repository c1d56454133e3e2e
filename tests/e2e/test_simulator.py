"""The simulated driver, as NVIDIA's own binding and a CUDA program see it."""

import contextlib
import json
import os
import random
import signal
import subprocess
import sys
import textwrap
import time
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("GPUHERD_BUILD", ROOT / "build")).resolve()
HOLD = [sys.executable, str(ROOT / "sim" / "hold.py")]
MIB, GIB = 1 << 20, 1 << 30
CONTEXT = 256 * MIB

# Each reading is taken in a new process, since the library is found through the environment at start.
PRELUDE = """
import json, os, time, hold
from pynvml import *

def card(index):
    return nvmlDeviceGetHandleByIndex(index)

def error_of(call):
    try:
        call()
    except (NVMLError, hold.CudaError) as error:
        return type(error).__name__ if isinstance(error, NVMLError) else str(error)

def answer(*values):
    print(json.dumps(values if len(values) > 1 else values[0]))
"""


def eventually(condition):
    deadline = time.monotonic() + 30
    while not condition():
        assert time.monotonic() < deadline, "the condition never held"
        time.sleep(0.02)


class Machine:
    def __init__(self, folder, cleanup):
        self.cleanup = cleanup
        self.env = {key: value for key, value in os.environ.items() if not key.startswith("CUDA_")} | {
            "GPUHERD_SIM_STATE": str(folder / "cards"),
            "LD_LIBRARY_PATH": str(BUILD / "sim"),
            "PYTHONPATH": str(ROOT / "sim"),
        }

    def run(self, command, **env):
        return subprocess.run(command, env=self.env | env, capture_output=True, text=True, timeout=60)

    def start(self, command):
        process = subprocess.Popen(command, env=self.env, stdout=subprocess.PIPE, text=True)
        self.cleanup.enter_context(process)
        self.cleanup.callback(process.kill)
        return process

    def sim(self, words):
        done = self.run([BUILD / "bin" / "gpuherd-sim", *words.split()])
        assert done.returncode == 0, done.stderr
        return done.stdout

    def card(self, index):
        return json.loads(self.sim("show"))["cards"][index]

    def python(self, code):
        return [sys.executable, "-c", PRELUDE + textwrap.dedent(code)]

    def ask(self, code, **env):
        done = self.run(self.python(code), **env)
        assert done.returncode == 0, done.stderr
        return json.loads(done.stdout)

    def nvml(self, expression, **env):
        return self.ask(f"nvmlInit(); answer({expression})", **env)

    def holder(self, *arguments):
        process = self.start([*HOLD, "--seconds", "300", *arguments])
        assert process.stdout.readline().startswith("GPU-")
        return process


@pytest.fixture
def machine(tmp_path):
    with contextlib.ExitStack() as cleanup:
        yield Machine(tmp_path, cleanup)


def test_nvidias_binding_reads_the_cards(machine):
    machine.sim("init 8G 48G reserve=400M")
    machine.sim("set 1 name=Big mode=exclusive")
    machine.holder("2G", "--device", "1")
    seen = machine.ask("""
        nvmlInit()
        big = nvmlDeviceGetHandleByUUID(nvmlDeviceGetUUID(card(1)))
        old, new = nvmlDeviceGetMemoryInfo(big), nvmlDeviceGetMemoryInfo(big, version=nvmlMemory_v2)
        answer(dict(
            count=nvmlDeviceGetCount(), version=nvmlSystemGetDriverVersion(), index=nvmlDeviceGetIndex(big),
            uuid=nvmlDeviceGetUUID(big), name=nvmlDeviceGetName(big), bus=nvmlDeviceGetPciInfo(big).busId,
            exclusive=nvmlDeviceGetComputeMode(big) == NVML_COMPUTEMODE_EXCLUSIVE_PROCESS,
            old=[old.total, old.used, old.free], new=[new.total, new.reserved, new.used, new.free]))
        nvmlShutdown()
    """)
    used, reserve = 2 * GIB + CONTEXT, 400 * MIB
    assert seen == {
        "count": 2,
        "version": "580.00.00",
        "index": 1,
        "uuid": machine.card(1)["uuid"],
        "name": "Big",
        "bus": "00000000:11:00.0",
        "exclusive": True,
        "old": [48 * GIB, used + reserve, 48 * GIB - used - reserve],
        "new": [48 * GIB, reserve, used, 48 * GIB - used - reserve],
    }


def test_each_kind_of_process_is_in_its_lists(machine):
    machine.sim("init 24G")
    job = machine.holder("1G")
    for pid, kind in [(71, "graphics"), (72, "both"), (73, "mps")]:
        machine.sim(f"foreign 0 pid={pid} kind={kind} memory={pid}M load=10")
    compute, graphics, mps, loads, total = machine.ask("""
        nvmlInit()
        lists = (nvmlDeviceGetComputeRunningProcesses, nvmlDeviceGetGraphicsRunningProcesses,
                 nvmlDeviceGetMPSComputeRunningProcesses)
        answer(*[[[p.pid, p.usedGpuMemory] for p in listed(card(0))] for listed in lists],
               [[s.pid, s.smUtil] for s in nvmlDeviceGetProcessUtilization(card(0), 0)],
               nvmlDeviceGetUtilizationRates(card(0)).gpu)
    """)
    assert compute == [[job.pid, GIB + CONTEXT], [72, 72 * MIB]]
    assert graphics == [[71, 71 * MIB], [72, 72 * MIB]]
    assert mps == [[73, 73 * MIB]]
    assert loads == [[71, 10], [72, 10], [73, 10]]
    assert total == 30


def test_a_container_hides_or_renumbers_processes(machine):
    machine.sim("init 24G")
    job = machine.holder("1G")
    pids = "[p.pid for p in nvmlDeviceGetComputeRunningProcesses(card(0))]"
    machine.sim("set driver pid-offset=7000000")
    assert machine.nvml(pids) == [job.pid + 7_000_000]
    machine.sim("set driver processes=hidden")
    assert machine.nvml(f"{pids}, nvmlDeviceGetMemoryInfo(card(0)).used") == [[], GIB + CONTEXT]


@pytest.mark.parametrize(
    ("setting", "call", "error"),
    [
        ("0 lost=yes", "card(0)", "GpuIsLost"),
        ("0 denied=yes", "card(0)", "NoPermission"),
        ("0 unified=yes", "nvmlDeviceGetMemoryInfo(card(0))", "NotSupported"),
        ("0 mig=yes", "nvmlDeviceGetUtilizationRates(card(0))", "NotSupported"),
        ("0 unsupported=processes", "nvmlDeviceGetComputeRunningProcesses(card(0))", "NotSupported"),
        ("driver init=mismatch", "None", "LibRmVersionMismatch"),
        ("driver init=not-loaded", "None", "DriverNotLoaded"),
    ],
)
def test_faults_have_nvidias_codes(machine, setting, call, error):
    machine.sim("init 24G")
    machine.sim(f"set {setting}")
    assert machine.ask(f"answer(error_of(lambda: (nvmlInit(), {call})))") == f"NVMLError_{error}"


def test_nvidias_binding_reads_mig_instances(machine):
    machine.sim("init 40G instances=20G,-,10Gx2")
    pid = int(machine.sim("foreign 0:3 memory=1G"))
    assert machine.ask("""
        nvmlInit()
        def describe(number):
            part = nvmlDeviceGetMigDeviceHandleByIndex(card(0), number)
            assert nvmlDeviceIsMigDeviceHandle(nvmlDeviceGetHandleByUUID(nvmlDeviceGetUUID(part)))
            assert nvmlDeviceGetIndex(nvmlDeviceGetDeviceHandleFromMigDeviceHandle(part)) == 0
            assert error_of(lambda: nvmlDeviceGetUtilizationRates(part)) == "NVMLError_NotSupported"
            memory = nvmlDeviceGetMemoryInfo(part)
            ids = nvmlDeviceGetGpuInstanceId(part), nvmlDeviceGetComputeInstanceId(part)
            pids = [process.pid for process in nvmlDeviceGetComputeRunningProcesses(part)]
            return *ids, memory.total >> 30, memory.used >> 30, pids
        places = nvmlDeviceGetMaxMigDeviceCount(card(0))
        answer(places, error_of(lambda: describe(1)), *map(describe, (0, 2, 3)))
    """) == [7, "NVMLError_NotFound", [1, 0, 20, 0, []], [3, 0, 10, 1, []], [3, 1, 10, 1, [pid]]]


def test_cuda_shows_a_process_one_mig_instance_and_then_no_card(machine):
    machine.sim("init 8G 40G")
    machine.sim("set 1 instances=20G,10G")
    for listed, seen in [
        ("MIG-11,MIG-10", "MIG-11"),
        ("GPU-0,MIG-11", "MIG-11"),
        ("0,1", "MIG-10"),
        ("0", "GPU-05"),
    ]:
        code = "answer(hold.Card(0).uuid[:6], error_of(lambda: hold.Card(1)))"
        assert machine.ask(code, CUDA_VISIBLE_DEVICES=listed) == [
            seen,
            "cuDeviceGet: CUDA_ERROR_INVALID_DEVICE",
        ]


def test_an_xid_reaches_those_who_registered(machine):
    machine.sim("init 24G 24G")
    machine.sim("set 1 xid=48")
    listener = machine.start(
        machine.python("""
            nvmlInit()
            events = nvmlEventSetCreate()
            nvmlDeviceRegisterEvents(card(1), nvmlEventTypeXidCriticalError, events)
            print(flush=True)
            event = nvmlEventSetWait_v2(events, 30000)
            answer(nvmlDeviceGetIndex(event.device), event.eventData)
        """)
    )
    listener.stdout.readline()
    machine.sim("set 0 xid=74")
    machine.sim("set 1 xid=79")
    assert json.loads(listener.stdout.read()) == [1, 79]


def test_links_between_cards(machine):
    machine.sim("init 24G 24G 24G nvlink=1 switch=1")
    machine.sim("set 2 nvlink=0 switch=2")
    links = machine.nvml(
        "[[nvmlDeviceGetP2PStatus(card(0), card(i), NVML_P2P_CAPS_INDEX_NVLINK) == NVML_P2P_STATUS_OK,"
        " nvmlDeviceGetTopologyCommonAncestor(card(0), card(i)) == NVML_TOPOLOGY_SINGLE] for i in (1, 2)]"
    )
    assert links == [[True, True], [False, False]]


def test_a_hang_lasts_until_cleared_and_spares_cuda(machine):
    machine.sim("init 24G")
    machine.sim("set driver hang=yes")
    reader = machine.start(machine.python("nvmlInit(); answer(nvmlDeviceGetCount())"))
    eventually(lambda: json.loads(machine.sim("show"))["nvml_calls"] == 1)
    assert machine.run([*HOLD, "1G"]).returncode == 0
    assert reader.poll() is None
    machine.sim("set driver hang=no")
    assert reader.stdout.read() == "1\n"


@pytest.mark.parametrize("library", ["libnvidia-ml.so.1", "minimal/libnvidia-ml.so.1", "libcuda.so.1"])
def test_only_driver_calls_are_exported(machine, library):
    listing = machine.run(
        ["nm", "--dynamic", "--defined-only", "--format=just-symbols", BUILD / "sim" / library]
    )
    symbols = listing.stdout.split()
    assert symbols
    assert [name for name in symbols if not name.startswith(("nvml", "cu"))] == []
    assert (len(symbols) == 8) == library.startswith("minimal")


def test_a_full_card_refuses_and_counts(machine):
    machine.sim("init 8G 8G reserve=256M")
    machine.holder("5G")
    assert machine.run([*HOLD, "2304M"]).returncode == 0
    refused = machine.run([*HOLD, "2305M"])
    assert refused.returncode == 1
    assert "CUDA_ERROR_OUT_OF_MEMORY" in refused.stderr
    assert [machine.card(index)["failed_allocations"] for index in (0, 1)] == [1, 0]
    assert machine.card(0)["peak_used_bytes"] == 8 * GIB - 256 * MIB
    assert (machine.card(0)["contexts_opened"], machine.card(0)["peak_contexts"]) == (3, 2)


def test_freed_memory_can_be_taken_again(machine):
    machine.sim("init 8G")
    code = "c = hold.Card(); c.free(c.allocate(6 << 30)); answer(error_of(lambda: c.allocate(6 << 30)))"
    assert machine.ask(code) is None


def test_a_zombie_holds_no_memory(machine):
    machine.sim("init 8G")
    job = machine.holder("5G")
    job.kill()
    os.waitid(os.P_PID, job.pid, os.WEXITED | os.WNOWAIT)
    assert machine.card(0)["used_bytes"] == 0


def test_a_forked_child_does_not_keep_its_parents_memory(machine):
    machine.sim("init 8G")
    parent = machine.start(
        machine.python("""
            hold.Card().allocate(1 << 30)
            if os.fork() == 0:
                print(os.getpid(), flush=True)
                time.sleep(300)
        """)
    )
    machine.cleanup.callback(os.kill, int(parent.stdout.readline()), signal.SIGKILL)
    parent.wait()
    assert machine.card(0)["used_bytes"] == 0


def test_memory_can_outlast_its_process(machine):
    machine.sim("init 8G 8G release=1h")
    machine.sim("set 1 release=100ms")
    assert machine.run([*HOLD, "5G", "--device", "0", "--device", "1"]).returncode == 0
    eventually(lambda: machine.card(1)["used_bytes"] == 0)
    assert (machine.card(0)["used_bytes"], machine.card(0)["processes"]) == (5 * GIB + CONTEXT, [])


def test_killing_a_process_inside_the_driver_harms_no_other(machine):
    machine.sim("init 8G")
    machine.holder("1G")
    churn = "import hold\nc = hold.Card(); print(flush=True)\nwhile True: c.free(c.allocate(4096))"
    moments = random.Random(1)
    for _ in range(12):
        victim = machine.start([sys.executable, "-c", churn])
        victim.stdout.readline()
        time.sleep(moments.uniform(0, 0.005))
        victim.kill()
        victim.wait()
    assert machine.card(0)["used_bytes"] == GIB + CONTEXT


@pytest.mark.parametrize(
    ("listed", "order", "cards"),
    [
        (None, None, [2, 0, 1]),
        (None, "PCI_BUS_ID", [0, 1, 2]),
        ("0", "FASTEST_FIRST", [2]),
        ("2,1", "PCI_BUS_ID", [2, 1]),
        ("1,7,0", "PCI_BUS_ID", [1]),
        ("2x,GPU-0", "PCI_BUS_ID", [2]),
        ("GPU-1,GPU-051a,2", None, [1, 0]),
        ("GPU-", None, []),
        ("1,1", None, []),
        ("", None, []),
    ],
)
def test_which_cards_cuda_shows(machine, listed, order, cards):
    machine.sim("init 8G 8G 48G")
    machine.sim("set 2 speed=1")
    env = {"CUDA_VISIBLE_DEVICES": listed, "CUDA_DEVICE_ORDER": order}
    done = machine.run(
        [*HOLD, *(f"--device={ordinal}" for ordinal in range(len(cards)))],
        **{key: value for key, value in env.items() if value is not None},
    )
    assert done.stdout.split() == [machine.card(index)["uuid"] for index in cards]
    assert ("CUDA_ERROR_NO_DEVICE" in done.stderr) == (not cards)


def test_an_exclusive_card_admits_one_process(machine):
    machine.sim("init 8G mode=exclusive")
    machine.sim("foreign 0 kind=graphics")
    machine.holder()
    assert "CUDA_ERROR_DEVICE_UNAVAILABLE" in machine.run(HOLD).stderr


def test_a_job_fails_when_its_card_is_lost(machine):
    machine.sim("init 8G")
    job = machine.holder()
    machine.sim("set 0 lost=yes")
    assert job.wait(timeout=30) == 1


def test_workers_split_the_cards_time(machine):
    def loads():
        return [process["utilization"] for process in machine.card(0)["processes"]]

    machine.sim("init 8G")
    first = machine.holder("--work")
    eventually(lambda: loads()[0] >= 80)
    second = machine.holder("--work")
    eventually(lambda: all(35 <= load <= 65 for load in loads()))
    first.send_signal(signal.SIGSTOP)
    eventually(lambda: loads()[0] == 0 and loads()[1] >= 80)
    second.kill()
    eventually(lambda: machine.card(0)["utilization"] == 0)


def test_foreign_load_slows_work(machine):
    machine.sim("init 8G")
    machine.sim("foreign 0 load=100")
    code = "c = hold.Card(); began = time.monotonic(); c.work(0.1); answer(time.monotonic() - began)"
    assert machine.ask(code) >= 0.199


def test_a_foreign_process_holds_memory_until_ended(machine):
    machine.sim("init 8G")
    pid = machine.sim("foreign 0 memory=6G")
    assert machine.run([*HOLD, "4G"]).returncode == 1
    machine.sim(f"end {pid}")
    assert machine.run([*HOLD, "4G"]).returncode == 0


@pytest.mark.parametrize(
    ("words", "hint"),
    [
        ("set 3 lost=yes", "has 1 card"),
        ("set 0 lots=yes", "lost"),
        ("set 0 lost=perhaps", "yes or no"),
        ("foreign 0 load=101", "0 to 100"),
        ("end 1", "no foreign process"),
        ("set", "--help"),
    ],
)
def test_a_wrong_command_says_what_is_allowed(machine, words, hint):
    machine.sim("init 8G")
    done = machine.run([BUILD / "bin" / "gpuherd-sim", *words.split()])
    assert done.returncode == 2
    assert hint in done.stderr
