"""The memory cap's library inside other people's programs, and beside other preloaded libraries."""

import re
import shutil

import pytest
from capped import LIBRARY, Job
from harness import BUILD, MIB

DRIVER = BUILD / "sim" / "libcuda.so.1"

# Prints the driver's answers to a small allocation and to one past the limit.
LINKED = """
int cuInit(unsigned), cuCtxCreate_v2(void**, unsigned, int), cuMemAlloc_v2(void**, size_t);
int main(void) {
  void *context, *address;
  cuInit(0);
  cuCtxCreate_v2(&context, 0, 0);
  printf("%d ", cuMemAlloc_v2(&address, 100 << 20));
  printf("%d\\n", cuMemAlloc_v2(&address, 1000 << 20));
}
"""


@pytest.fixture
def job(herd):
    herd.cards("8G")
    return Job(herd, {0: 1024})


def build(herd, name, source, *options):
    headers = "".join(f"#include <{header}.h>\n" for header in ("dlfcn", "stdio", "stdlib", "unistd"))
    kind = ["-shared", "-fPIC"] if ".so" in name else []
    command = ["cc", "-D_GNU_SOURCE", *kind, "-o", name, "-x", "c", "-", "-x", "none", *options, "-ldl"]
    herd.execute(command, input=headers + source)
    return herd.work / name


def beside(job, library, cap_first):
    return job.env | {"LD_PRELOAD": f"{LIBRARY}:{library}" if cap_first else f"{library}:{LIBRARY}"}


def test_it_needs_only_the_c_library_of_glibc_2_17(herd):
    text = herd.execute(["readelf", "--wide", "--dynamic", "--version-info", "--dyn-syms", LIBRARY]).stdout
    needed = {name for name in re.findall(r"NEEDED.*\[(.*)\]", text) if not name.startswith("ld-linux")}
    assert needed == {"libc.so.6", "libdl.so.2"}
    assert not re.search("RPATH|RUNPATH", text)
    versions = {tuple(map(int, version.split("."))) for version in re.findall(r"Name: GLIBC_(\S+)", text)}
    assert versions and max(versions) <= (2, 17)
    assert [name for name in re.findall(r"GLOBAL +DEFAULT +UND (\S+)", text) if "@GLIBC_" not in name] == []
    exported = re.findall(r"DEFAULT +\d+ (\S+)", text)
    assert {name for name in exported if not name.startswith(("cu", "."))} == {
        "dlsym",
        "__asan_default_options",
    }


def test_a_program_without_cuda_opens_nothing(herd, job):
    script = "import ctypes, os; ctypes.CDLL(None).getpid(); os.system(f'ls -l /proc/{os.getpid()}/fd')"
    done = herd.execute(["python3", "-c", f"{script}; print(open('/proc/self/maps').read())"], env=job.env)
    assert (LIBRARY.name in done.stdout, done.stderr) == (True, "")
    assert str(job.path) not in done.stdout and "libcuda" not in done.stdout


def test_its_exports_do_not_pass_for_a_driver(herd, job):
    source = """int main(void) {
      void* found = dlsym(RTLD_DEFAULT, "cuMemAlloc_v2");
      printf("%d %d ", found != NULL, dlerror() != NULL);
      dlopen("libcuda.so.1", RTLD_NOW | RTLD_GLOBAL);
      found = dlsym(RTLD_DEFAULT, "cuMemAlloc_v2");
      printf("%d %d", found != NULL, dlerror() != NULL);
    }"""
    assert herd.execute([build(herd, "probe", source)], env=job.env).stdout == "0 1 1 0"


def test_a_directly_linked_program_is_capped(herd, job):
    assert herd.execute([build(herd, "linked", LINKED, DRIVER)], env=job.env).stdout == "0 2\n"


def test_a_program_with_address_sanitizer_starts_and_is_capped(herd, job):
    program = build(herd, "linked", LINKED, DRIVER, "-fsanitize=address")
    assert herd.execute([program], env=job.env | {"ASAN_OPTIONS": "detect_leaks=0"}).stdout == "0 2\n"


@pytest.mark.parametrize("content", ["missing", "empty", "zeros"])
def test_without_a_sound_file_calls_are_only_passed_on(herd, job, content):
    path = herd.work / "other"
    if content != "missing":
        path.write_bytes(bytes(job.path.stat().st_size if content == "zeros" else 0))
    assert job.process(GPUHERD_CAP_FILE=path).gets("plain(4000)")


def test_counts_that_the_job_has_overwritten_crash_nothing(job):
    job.state.card_count, job.state.seats_used, job.state.failures = 2**31 - 1, 2**62, -5
    process = job.process()
    assert process.gets("plain(100)") and not process.gets("plain(1000)")


def test_output_to_a_closed_stream_does_not_land_in_the_file(job):
    process = job.process(started=False)
    process("call('cuInit', 0), os.close(2), get('cuDeviceTotalMem_v2', 0)")
    assert process("os.path.exists('/proc/self/fd/2')") is False


@pytest.mark.parametrize("cap_first", [True, False])
def test_another_library_still_finds_the_next_function(herd, job, cap_first):
    source = """pid_t getppid(void) {
      pid_t (*next)(void) = dlsym(RTLD_NEXT, "getppid");
      return next == getppid ? -1 : next() > 0 ? 42 : -2;
    }"""
    program = build(herd, "parent", 'int main(void) { printf("%d", getppid()); }')
    assert herd.execute([program], env=beside(job, build(herd, "other.so", source), cap_first)).stdout == "42"


@pytest.mark.parametrize("cap_first", [True, False])
@pytest.mark.parametrize("handle", ["RTLD_NEXT", 'dlopen("libcuda.so.1", RTLD_NOW)'])
def test_another_wrapper_of_the_driver_sees_each_call_and_none_is_charged_twice(herd, job, cap_first, handle):
    source = f"""int cuMemAlloc_v2(void** address, size_t bytes) {{
      int (*next)(void**, size_t) = dlsym({handle}, "cuMemAlloc_v2");
      static int depth;
      if (depth++ == 0 && bytes == 100 << 20) printf("seen ");
      int code = next(address, bytes);
      return depth--, code;
    }}"""
    env = beside(job, build(herd, "tracer.so", source), cap_first)
    assert herd.execute([build(herd, "linked", LINKED, DRIVER)], env=env).stdout == "seen 0 2\n"
    assert job.peak == 356


def test_another_wrapper_of_dlsym_is_still_asked(herd, job):
    source = 'void* dlsym(void* handle, const char* name) { printf("asked for %s", name); return NULL; }'
    program = build(herd, "asker", 'int main(void) { dlsym(RTLD_DEFAULT, "this"); }')
    env = beside(job, build(herd, "other.so", source), cap_first=True)
    assert herd.execute([program], env=env).stdout == "asked for this"


def test_other_libraries_keep_their_names_wherever_the_cap_is_installed(herd, job):
    library = build(
        herd, "libcudnn.so", "int cudnnCreate(void) { return 7; } int cuMemFree_v2(void) { return 8; }"
    )
    process = job.process(LD_PRELOAD=shutil.copy(LIBRARY, herd.work / "renamed.so"))
    assert process(f"(it := ctypes.CDLL('{library}')).cudnnCreate(), it.cuMemFree_v2()") == [7, 8]
    assert not process.gets("plain(1000)")


def test_requests_that_the_cap_has_no_hook_for_get_the_drivers_answer(job):
    process = job.process()
    assert process("look_up('', 12000)") == process("look_up('cuNothing', 12000)") == [1, None]
    assert process("look_up('cuMemAllocAsync', 11000)") == [2, None]
    assert process("look_up('cuInit', 12000)[1] == ctypes.cast(driver.cuInit, c_void_p).value")


def test_a_driver_may_lack_calls_and_have_newer_forms_of_them(herd, job):
    source = """
    int cuMemAlloc_v2(void) { return 0; }
    static int newer(void) { return 3; }
    int cuGetProcAddress(const char* name, void** found, int version, long flags) {
      return *found = version >= 14000 ? newer : cuMemAlloc_v2, 0;
    }"""
    build(herd, "libcuda.so.1", source, "-Wl,-soname,libcuda.so.1,-Bsymbolic")
    process = job.process(started=False, LD_LIBRARY_PATH=herd.work)
    assert process("hasattr(driver, 'cuMemCreate'), hasattr(ctypes.CDLL(None), 'cuMemCreate')") == [
        False,
        False,
    ]
    assert process("plain(4000)") == 0
    process("driver.cuGetProcAddress(b'cuMemAlloc', byref(it := c_void_p()), 14000, c_uint64(0))")
    assert process("callable_at(it.value)()") == 3


def test_a_context_that_was_made_behind_the_caps_back_is_charged_at_first_use(herd, job):
    source = """int cuInit(unsigned), cuDevicePrimaryCtxRetain(void**, int), cuCtxSetCurrent(void*);
    void* it;
    int begin(void) { return cuInit(0) || cuDevicePrimaryCtxRetain(&it, 0) || cuCtxSetCurrent(it); }"""
    library = build(herd, "deep.so", source, DRIVER)
    process = job.process(started=False)
    assert process(f"ctypes.CDLL('{library}', os.RTLD_DEEPBIND).begin()") == 0
    assert not job.state.used
    assert process.gets("plain(100)")
    assert job.state.peak == 356 * MIB
