"""What the memory cap's library charges and refuses, on the simulated driver. Sizes are in MiB."""

import signal

import pytest
from capped import REFUSED, Job
from cards import failed_allocations, uuid_of
from harness import MIB, kill, stat_of, wait_until

CARD, CONTEXT, ROOM = 8192, 256, 1280
LIMIT = CONTEXT + ROOM

ROUTES = ["dlsym", "cuGetProcAddress", "cuGetProcAddress_v2", "per-thread"]
RELEASES = {
    "plain": "free(it)",
    "pitched": "free(it)",
    "managed": "free(it)",
    "physical": "call('cuMemRelease', it)",
    "ordered": "free_ordered(it)",
    "pooled": "free_ordered(it)",
    "array": "call('cuArrayDestroy', it)",
    "array_3d": "call('cuArrayDestroy', it)",
    "mipmap": "call('cuMipmappedArrayDestroy', it)",
}


@pytest.fixture
def job(herd):
    herd.cards("8G", "8G")
    return Job(herd, {0: LIMIT})


def room(process):
    return process("info()")[0]


def used(herd, card=0):
    return herd.sim_cards()[card]["used_bytes"] / MIB


@pytest.mark.parametrize("route", ROUTES)
def test_every_kind_of_allocation_is_charged_refused_and_refunded(herd, job, route):
    process = job.process(route)
    for kind, release in RELEASES.items():
        assert not process.gets(f"{kind}({ROOM + 10})"), kind
        assert used(herd) == CONTEXT, kind
        assert process.gets(f"(it := {kind}({ROOM}))"), kind
        assert (room(process), used(herd)) == (0, LIMIT), kind
        assert not process.gets("plain(1)"), kind
        assert process(release) is None
        assert room(process) == ROOM, kind
    assert (job.peak, job.state.failures, failed_allocations(herd)) == (LIMIT, 2 * len(RELEASES), 0)


@pytest.mark.parametrize("kind", ["plain", "managed", "physical", "ordered"])
def test_a_size_that_would_overflow_is_refused(job, kind):
    process = job.process()
    assert not process.gets(f"{kind}(2**44 - 2)")
    assert room(process) == ROOM


def test_a_stated_size_is_reported_as_the_cards(job):
    process = job.process()
    process("plain(280)")
    assert process("info()") == [1000, LIMIT]
    assert process("get('cuDeviceTotalMem_v2', 0)") == LIMIT * MIB


def test_a_learned_size_leaves_the_total_and_lowers_what_is_free(herd):
    herd.cards("8G")
    process = Job(herd, {0: LIMIT}, sizes=False).process()
    assert process("info()") == [ROOM, CARD]
    assert process("get('cuDeviceTotalMem_v2', 0)") == CARD * MIB
    herd.sim("foreign", 0, "memory=7G")
    assert process("info()") == [1024 - CONTEXT, CARD]


def test_null_arguments_get_the_drivers_own_answers(job):
    process = job.process()
    assert process("get('cuMemGetInfo_v2', None)") == ROOM * MIB
    assert process("call('cuMemGetInfo_v2', None, None)") is None
    for arguments in (
        "'cuMemAlloc_v2', None, 1",
        "'cuMemAllocPitch_v2', None, None, 1, 1, 4",
        "'cuMemCreate', None, 0, None, 0",
        "'cuArrayCreate_v2', None, None",
        "'cuArray3DCreate_v2', None, None",
        "'cuMemAllocAsync', None, 1, None",
        "'cuMemPoolCreate', None, None",
        "'cuDeviceTotalMem_v2', None, 0",
        "'cuDevicePrimaryCtxRetain', None, 0",
        "'cuGetProcAddress', None, None, 12000, 0",
        "'cuMemFree_v2', 12345",
    ):
        assert process(f"call({arguments})") == "error 1", arguments
    assert (room(process), job.state.failures) == (ROOM, 0)


def test_calls_before_there_is_a_context_get_the_drivers_errors(job):
    process = job.process(started=False)
    assert process("plain(1)") == process("physical(2)") == "error 3"
    process("call('cuInit', 0)")
    assert process("plain(1)") == process("ordered(1)") == "error 201"
    assert not job.state.used
    process("start()")
    assert room(process) == ROOM


def test_the_record_tells_the_caps_refusal_from_the_drivers(herd, job):
    process = job.process()
    process("plain(1000)")
    assert not process.gets("plain(500)")
    assert job.last_failure == (500, 1256, LIMIT, True)
    assert process.gets("plain(100)")
    assert job.last_failure == (500, 1256, LIMIT, False)

    herd.sim("foreign", 0, f"memory={CARD - 1400}M")
    assert not process.gets("plain(150)")
    assert (job.last_failure, job.state.failures, job.peak) == ((150, 1356, None, True), 2, 1356)


def test_the_limit_can_change_while_the_job_runs(job):
    process = job.process()
    job.set_limit(4000)
    assert process.gets("(it := plain(3000))")
    job.set_limit(1000)
    assert (room(process), process.gets("plain(1)")) == (0, False)
    job.set_limit(None)
    assert process("info()") == [CARD - 3256, CARD]
    assert process.gets("plain(4000)")
    assert job.peak == 7256


@pytest.mark.parametrize("limit", [None, CARD])
def test_with_the_whole_card_managed_memory_may_exceed_it_but_the_peak_does_not(job, limit):
    job.set_limit(limit)
    assert job.process().gets(f"managed({10 * CARD})")
    assert (job.peak, job.state.failures) == (CARD, 0)


def test_physical_memory_lasts_until_its_handles_and_mappings_are_gone(herd, job):
    process = job.process()
    process("(it := mapped(100, 200))")
    assert room(process) == ROOM - 300
    process("(handle := get('cuMemRetainAllocationHandle', it + 150 * MIB))")
    process("call('cuMemUnmap', it, 300 * MIB)")
    assert (room(process), used(herd)) == (ROOM - 200, CONTEXT + 200)
    process("call('cuMemRelease', handle)")
    assert (room(process), used(herd)) == (ROOM, CONTEXT)


def test_physical_memory_is_charged_on_a_thread_with_no_context(job):
    process = job.process()
    process("in_threads(1, lambda: physical(1000))")
    assert room(process) == ROOM - 1000


def test_memory_on_the_host_is_not_charged(job):
    process = job.process()
    assert process.gets("physical(4000, HOST)") and process.gets("pooled(4000, new_pool(HOST))")
    assert room(process) == ROOM


def test_what_a_pool_keeps_is_charged_once_and_given_back_when_needed(herd, job):
    process, other = job.process(), job.process()
    process("(pool := hoard())")
    for _ in range(3):
        assert process("free_ordered(ordered(1024))") is None
    assert (room(other), job.peak) == (0, LIMIT)
    assert process.gets("(it := plain(1024))")
    assert used(herd) == LIMIT

    process("free(it), free_ordered(ordered(512)), call('cuMemPoolTrimTo', pool, 0)")
    assert (room(other), job.state.failures) == (1024, 0)


def test_a_pool_may_not_pass_the_limit_by_rounding_up(herd, job):
    process = job.process()
    process(f"hoard(), plain({ROOM - 10})")
    assert not process.gets("ordered(1)")
    assert (room(process), used(herd), job.peak) == (10, LIMIT - 10, LIMIT - 10)


def test_a_pool_is_charged_to_its_own_card_until_it_is_destroyed(herd):
    herd.cards("8G", "8G")
    process = Job(herd, {0: 4000, 1: LIMIT}).process()
    process("start(1), start(0)")
    assert not process.gets("pooled(2000, get('cuDeviceGetDefaultMemPool', 1))")
    assert process.gets("pooled(1024, pool := new_pool(DEVICE, 1))")
    assert process("info()[0], start(1), info()[0]") == [4000 - CONTEXT, None, ROOM - 1024]
    process("call('cuMemPoolDestroy', pool)")
    assert room(process) == ROOM


@pytest.mark.parametrize("route", ["dlsym", "cuGetProcAddress_v2"])
@pytest.mark.parametrize(
    ("begin", "end"),
    [
        ("start()", "call('cuDevicePrimaryCtxRelease_v2', 0)"),
        ("start()", "call('cuDevicePrimaryCtxRelease', 0)"),
        ("start(), start()", "call('cuDevicePrimaryCtxReset_v2', 0)"),
        ("(it := get('cuCtxCreate_v2', 0, 0))", "call('cuCtxDestroy_v2', it)"),
        ("(it := get('cuCtxCreate_v3', None, 0, 0, 0))", "call('cuCtxDestroy_v2', it)"),
        ("(it := get('cuCtxCreate_v4', None, 0, 0))", "call('cuCtxDestroy_v2', it)"),
    ],
)
def test_a_context_is_charged_and_takes_its_allocations_with_it(job, route, begin, end):
    watcher, process = job.process(), job.process(route, started=False)
    process(f"call('cuInit', 0), {begin}")
    assert room(watcher) == ROOM - CONTEXT
    process("plain(500), array(100)")
    assert room(watcher) == ROOM - CONTEXT - 600
    assert process(end) is None
    assert room(watcher) == ROOM


def test_a_release_that_is_not_the_last_refunds_nothing(job):
    process = job.process()
    process("start(), plain(500), call('cuDevicePrimaryCtxRelease_v2', 0)")
    assert room(process) == ROOM - 500


def test_a_context_that_does_not_fit_is_refused_and_closed(herd, job):
    job.process()("plain(1100)")
    assert job.process(started=False)("start()") == REFUSED
    assert (used(herd), job.last_failure) == (1356, (CONTEXT, 1356, LIMIT, True))


@pytest.mark.parametrize(("context", "charged"), [(0, 0), (64, 64), (700, 256)])
def test_a_context_is_never_charged_more_than_the_card_shows(herd, job, context, charged):
    herd.sim("set", 0, f"context={context}M")
    assert room(job.process()) == LIMIT - charged
    assert job.state.used


@pytest.mark.parametrize("visible", ["1,0", "1", uuid_of(1)])
def test_limits_follow_the_card_however_a_process_numbers_it(herd, visible):
    herd.cards("8G", "8G")
    job = Job(herd, {0: 4000, 1: LIMIT})
    job.process(CUDA_VISIBLE_DEVICES=visible)("plain(500)")
    process = job.process()
    assert process("info(), start(1), info()") == [[4000 - CONTEXT, 4000], None, [ROOM - 756, LIMIT]]


def test_a_card_that_the_job_was_not_given_is_left_to_the_watchdog(job):
    process = job.process(CUDA_VISIBLE_DEVICES="1")
    assert process.gets("plain(4000)") and process.gets("ordered(1024)")
    assert not job.state.used


def test_a_killed_process_is_charged_no_longer(job):
    first, second = job.process(), job.process()
    first("plain(1000)")
    assert not second.gets("plain(1000)")
    kill(first.process.pid)
    assert second.gets("plain(1000)")
    assert room(job.process()) == ROOM - CONTEXT - 1000
    assert job.peak == 2 * CONTEXT + 1000


def test_exec_ends_a_charge(job):
    watcher, process = job.process(), job.process()
    process("plain(1000)")
    process.send("os.execvp('sh', ['sh', '-c', 'echo 1; read line'])")
    process.receive()
    assert room(watcher) == ROOM


def test_a_forked_child_has_a_charge_of_its_own_and_does_not_keep_its_parents(job):
    watcher, parent = job.process(), job.process()
    parent("plain(500)")
    assert parent("in_child(lambda: (start(), plain(100), info()[0])[-1])") == ROOM - 2 * CONTEXT - 600
    kill(parent.process.pid)
    assert room(watcher) == ROOM - CONTEXT - 100


def test_processes_that_race_get_exactly_the_limit_between_them(herd, job):
    processes = [job.process() for _ in range(4)]
    for process in processes:
        process.send("len(pieces := fill(1))")
    assert sum(process.receive() for process in processes) == LIMIT - 4 * CONTEXT
    assert herd.sim_cards()[0]["peak_used_bytes"] == LIMIT * MIB
    for process in processes:
        process("[free(piece) for piece in pieces]")
    assert room(processes[0]) == LIMIT - 4 * CONTEXT


def test_threads_leave_the_account_exact(job):
    process = job.process()
    process("in_threads(6, lambda: churn(100))")
    assert room(process) == ROOM
    assert CONTEXT < job.peak <= LIMIT


def test_a_process_that_is_stopped_or_killed_inside_an_allocation_blocks_nobody(herd, job):
    source = herd.work / "stop.c"
    source.write_text(f"int raise(int); int cuMemAlloc_v2(void) {{ return raise({signal.SIGSTOP:d}); }}")
    herd.execute(["cc", "-shared", "-fPIC", "-o", "stop.so", source])
    stuck = job.process(LD_PRELOAD=f"{job.env['LD_PRELOAD']}:./stop.so")
    stuck.send("plain(1000)")
    wait_until(lambda: stat_of(stuck.process.pid)[0] == "T")

    other = job.process()
    assert other.gets("plain(20)") and not other.gets("plain(100)")
    assert job.peak == 2 * CONTEXT + 20
    kill(stuck.process.pid)
    assert other.gets("plain(1200)")
