"""The man page, as mandoc and groff read it."""

import re

import pytest
from harness import BUILD, ROOT
from test_commands import COMMANDS


@pytest.fixture
def page(herd):
    herd.execute(["cmake", "--install", BUILD / "share", "--prefix", herd.folder])
    return herd.folder / "share" / "man" / "man1" / "gpuherd.1"


@pytest.fixture
def text(herd, page):
    """With no bold, and lines so long that none is broken."""
    return re.sub(".\b", "", herd.execute(["mandoc", "-T", "utf8", "-O", "width=999", page]).stdout)


def section(text, title):
    return re.search(rf"^ *{title}\b.*\n((?: {{4}}.*\n|\n)*)", text, re.MULTILINE)[0]


def test_the_installed_page_is_the_printed_one_and_draws_no_warning(herd, page):
    assert page.read_text() == herd("manual").stdout == herd.json("manual")["page"]
    assert herd.execute(["mandoc", "-T", "lint", "-W", "warning", page]).stdout == ""
    assert herd.execute(["groff", "-man", "-T", "utf8", "-ww", "-z", page]).stderr == ""


def test_it_has_every_command_with_its_flags_and_examples(herd, text):
    job_options = section(text, "(?<! )JOB OPTIONS")
    for command in COMMANDS:
        part = section(text, f"(?<! )   gpuherd {command}") + section(text, "(?<! )OPTIONS")
        part += job_options if "all the JOB OPTIONS" in part else ""
        options, examples = re.split(r"Examples?:\n", herd(command, "--help").stdout)
        for flag in re.findall(r"^  (?:-\w,)?(--[\w-]+)", options, re.MULTILINE):
            assert re.search(rf"{flag}(?![\w-])", part), (command, flag)
        for example in examples.strip().splitlines():
            assert example.strip() in part


def test_it_has_every_setting(text):
    variables = set(re.findall(r"GPUHERD_\w+", (ROOT / "src" / "formats" / "settings.cpp").read_text()))
    assert {"GPUHERD_CPUS"} <= variables - {"GPUHERD_TRY"} <= set(re.findall(r"GPUHERD_\w+", text))


def test_its_sweep_file_loads(herd, text):
    (herd.work / "train.py").touch()
    (herd.work / "sweep.yaml").write_text(re.search(r"^ +command: .*\n(.+\n)+", text, re.MULTILINE)[0])
    assert herd.json("sweep", "--check", "sweep.yaml")["warnings"] == []
