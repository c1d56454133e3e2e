"""What --mem does to a job, and what is not blamed on memory."""

import sys

HOLD = "import time; held = b'x' * ({} << 20); print('holding'); time.sleep({})"

WORKERS = """
import os, time
held = b"x" * (100 << 20)
for _ in range(6):
    if os.fork() == 0:
        time.sleep(1.5)
        os._exit(0)
for _ in range(6):
    os.wait()
"""


def ended(herd, *arguments):
    return herd.json("wait", herd.submit(*arguments), status=None)[0]


def test_a_job_past_its_mem_is_ended_and_told_why(herd):
    job = ended(herd, "--mem", "64M", "--", sys.executable, "-c", HOLD.format(200, 600))
    assert (job["state"], job["verdict"]) == ("failed", "host-oom")
    assert "--mem" in job["message"]
    assert not herd.processes().get("job")


def test_workers_that_share_their_parents_pages_stay_within_mem(herd):
    assert ended(herd, "--mem", "256M", "--", sys.executable, "-c", WORKERS)["state"] == "succeeded"


def test_a_mapped_file_does_not_count_toward_mem(herd):
    script = """
import mmap, time
with open("data", "w+b") as file:
    file.truncate(128 << 20)
    pages = mmap.mmap(file.fileno(), 0, prot=mmap.PROT_READ)
    sum(pages[at] for at in range(0, len(pages), 4096))
    time.sleep(1.2)
"""
    on_tmpfs = herd.execute(["stat", "-f", "-c", "%T", "."]).stdout.strip() == "tmpfs"
    job = ended(herd, "--mem", "64M", "--", sys.executable, "-c", script)
    # A file on tmpfs is RAM that the kernel cannot drop.
    assert job["state"] == ("failed" if on_tmpfs else "succeeded")


def test_a_plain_sigkill_is_not_blamed_on_memory(herd):
    job = ended(herd, "--mem", "1G", "--", "sh", "-c", "sleep 0.1; kill -KILL $$")
    assert job["verdict"] == "error"
