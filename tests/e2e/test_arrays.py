"""`submit --array`, and `--after-any`, which gathers an array's results."""

import pytest

SHOW_INDEX = ["sh", "-c", "echo ${GPUHERD_ARRAY_INDEX-none}"]


def test_an_array_queues_a_job_for_each_index(herd):
    assert herd("submit", "--array", "7,0-4:2,2", "--name", "fold", *SHOW_INDEX).stdout == "1\n2\n3\n4\n"
    herd("wait", "--all")
    assert [herd.logs(id) for id in (1, 2, 3, 4)] == ["0\n", "2\n", "4\n", "7\n"]

    herd("daemon", "stop")
    assert [job["array_index"] for job in herd.json("ls")] == [0, 2, 4, 7]
    assert "fold [7]" in herd("ls").stdout
    assert herd("replay", 4).stdout == "7\n"
    assert [job["array_index"] for job in herd.json("submit", "--array", 5, "true")] == [5]
    assert herd("run", *SHOW_INDEX, env={"GPUHERD_ARRAY_INDEX": 3}).stdout == "none\n"


@pytest.mark.parametrize(
    ("options", "complaint"),
    [
        (["--array", "9-0"], "runs backwards"),
        (["--array", "0-9:0"], "step of 0"),
        (["--array", "1,,2"], "not an index"),
        (["--array", "3:2"], "not an index"),
        (["--array", "0-9%2"], "queue"),
        (["--array", "0-9", "--after-any", 99], "--after-any: there is no job 99"),
    ],
)
def test_a_bad_array_queues_nothing(herd, options, complaint):
    assert complaint in herd("submit", *options, "true", status=2).stderr
    assert herd.json("ls") == []


def test_after_any_waits_for_jobs_however_they_end(herd):
    gate = herd.gate()
    herd("submit", "--array", "0-2", "sh", "-c", f"{gate.shell}; exit $GPUHERD_ARRAY_INDEX")
    gather = herd.submit("--after-any", "1,2,3", "true")
    strict = herd.submit("--after-any", "1,2", "--after", 2, "true")
    herd("cancel", 3)
    assert herd.until_waiting(gather, "after") == "waits for jobs 1 and 2"
    assert "submitted before" in herd("set", gather, "--after-any", strict, status=2).stderr

    gate.open()
    herd("wait", gather, herd.submit("--after-any", 3, "true"))
    assert herd.until(strict, "cancelled")
