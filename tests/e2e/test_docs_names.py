"""What the README and the manual name exists: links, commands, flags, variables, files and code."""

import functools
import re
import subprocess

import pytest
from harness import GPUHERD, ROOT
from pages import PAGES, Page

each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)

# Flags that a page names on their own, and that are another program's.
FOREIGN_FLAGS = {
    "docs/clearml.md": "--cpu-only --create-queue --detached --docker --downtime --dynamic-gpus"
    " --order-fairness --services-mode --uptime",
    "docs/containers.md": "--device --device-cgroup-rule --env --ipc --pid --privileged --restart --rm"
    " --ulimit --user",
    "docs/launchers.md": "--devices --master-port --model --rdzv-endpoint --redirects --tee",
    "docs/metric-files.md": "--out",
    "docs/metrics.md": "--lr --no-capture-output",
    "docs/slurm.md": "--account --comment --cpus-per-task --gres --output --partition",
    "docs/spool.md": "--comment",
    "docs/sweep-files.md": "--amp --crf --learning-rate --lr --no-amp --optimizer --top-k",
}
# The pages that are about the project's own tools.
TOOLS = {"docs/performance.md": "bench", "docs/proof.md": "tests/simulation", "docs/simulator.md": "sim"}


@functools.cache
def help_of(*command):
    return subprocess.run([*command, "--help"], capture_output=True, text=True, check=True).stdout


def commands():
    return re.findall(r"^  (\w+)  +[A-Z]", help_of(GPUHERD), re.M)


def flags_in(text):
    """Those before any `--`. One that ends in `-` stands for a family, and is left out."""
    return set(re.findall(r"(?<![^\s,\[|`])(--[a-z][\w-]*\w|-[a-z])(?![\w-])", text.partition(" -- ")[0]))


def flags_of(*command):
    return flags_in(" ".join(re.findall(r"^  (-\S+)", help_of(*command), re.M)))


def all_flags():
    return {flag for command in commands() for flag in flags_of(GPUHERD, command)} | {"--version"}


@functools.cache
def files():
    folders = ("bench", "docs", "examples", "portal/src", "python", "sim", "src", "tests", "tools")
    return [
        path for folder in folders for path in (ROOT / folder).rglob("*") if "__pycache__" not in path.parts
    ]


def other_flags_of(page):
    tools = (ROOT / TOOLS[page.name]).rglob("*.*p[py]") if page.name in TOOLS else []
    defined = re.findall(r'"(--[a-z-]+)"', " ".join(path.read_text() for path in tools))
    return {*defined, *FOREIGN_FLAGS.get(page.name, "").split()}


@functools.cache
def words_of_the_code():
    code = [path for path in files() if path.suffix in (".cpp", ".hpp", ".py", ".ts", ".tsx", ".sh")]
    return set(
        re.findall(
            r"\w+",
            " ".join(path.read_text() for path in [*code, *ROOT.glob("cmake/*"), ROOT / "CMakeLists.txt"]),
        )
    )


@each_page
def test_links_lead_to_files_and_headings(page):
    def is_broken(link):
        name, _, heading = link.partition("#")
        target = (page.path.parent / name).resolve() if name else page.path
        return not target.exists() or (heading and heading not in Page(target).anchors())

    assert [link for link in page.links() if "://" not in link and is_broken(link)] == []


def test_the_index_lists_every_page():
    listed = {*Page(ROOT / "docs/README.md").links(), "README.md"}
    assert {path.name for path in ROOT.glob("docs/*.md")} - listed == set()


@each_page
def test_inline_commands_and_flags_exist(page):
    wrong = []
    for span in page.spans():
        first, second, *_ = *span.split(), ""
        if first == "gpuherd" and re.fullmatch("[a-z]+", second):
            known = flags_of(GPUHERD, second) if second in commands() else None
        elif first in commands() and "=" not in second.partition("-")[0]:
            known = flags_of(GPUHERD, first)
        elif first.startswith("--"):
            known = all_flags() | other_flags_of(page)
        elif first == "./dev" and second:
            usage = re.findall(r"\w+", help_of(ROOT / "dev"))
            names = re.findall(r"^[a-z]+|(?<=^bench )[a-z]+", span.removeprefix("./dev "))
            known = flags_in(span) if set(names) <= {*usage, "help"} else None
        else:
            continue
        if known is None or flags_in(span) - known:
            wrong.append(span)
    assert wrong == []


def test_every_command_and_flag_is_in_the_manual():
    spans = [span for page in PAGES for span in page.spans()]
    assert set(commands()) - {span.removeprefix("gpuherd ").split()[0] for span in spans} == set()
    assert all_flags() - {flag for span in spans for flag in flags_in(span)} - {"-h"} == set()


@each_page
def test_the_variables_and_source_files_that_a_page_names_exist(page):
    made_from_settings = {f"GPUHERD_{word.upper()}" for word in words_of_the_code()}
    variables = set(re.findall(r"GPUHERD_[A-Z_]*[A-Z]", page.text))
    assert variables - words_of_the_code() - made_from_settings == set()

    source = r"(bench|docs|examples|python/gpuherd|sim|src|tests|tools)/[\w/.-]+|[\w/]+\.[ch]pp|test_\w+\.py"
    named = [span.rstrip("/") for span in page.spans() if re.fullmatch(source, span)]
    assert [name for name in named if not any(str(path).endswith(f"/{name}") for path in files())] == []


def test_the_classes_and_functions_that_the_architecture_names_exist():
    spans = [span for span in Page(ROOT / "docs/architecture.md").spans() if re.fullmatch(r"[\w:]+", span)]
    assert {word for span in spans for word in span.split("::")} - words_of_the_code() == set()
