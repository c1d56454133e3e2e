"""What the binary offers for a word, and what Tab makes of that in the real bash, zsh and fish."""

import os
import re
import shutil
import signal

import pytest
from harness import BUILD, GPUHERD, ROOT
from sweeps import native, start
from terminal import Tmux
from test_commands import COMMANDS

FISH = shutil.which("fish") or ROOT / "build" / "fish" / "usr" / "bin" / "fish"
ODD_NAME = "a:b\\c $(>ran) `>ran` %F{1}\t\x1b[2J\nword\t9"
ODD_NAME_SHOWN = r"a:b\c $(>ran) `>ran` %F{1}\t\x1b[2J\nword\t9"


def answer(herd, line):
    """The lines that answer `line`, split into fields. After a final space, a new word begins."""
    done = herd("--complete", *line.split(" "))
    assert done.stderr == ""
    return [text.split("\t") for text in done.stdout.splitlines()]


def offered(herd, line):
    return " ".join(
        fields[1] if fields[0] == "word" else f"<{' '.join(fields)}>" for fields in answer(herd, line)
    )


@pytest.fixture
def busy(herd):
    """Job 1 failed, 2 runs, 3 waits and 4 is held. Sweep s1 finished, with job 5. Card 1 is drained."""
    herd.cards("8G", "8G")
    herd("queue", "add", "big")
    herd("drain", 1)
    herd.until(herd.submit("--gpus", 0, "--name", "broken", "false"), "failed")
    herd.until(herd.submit("--gpus", 0, "--name", "train", *herd.gate().command), "running")
    herd.submit("--after", 2, "--name", ODD_NAME, "true")
    herd("pause", herd.submit("--after", 2, "true"))
    herd.until(start(herd, native(herd, run_cap=1)), "finished")
    return herd


def test_every_command_and_flag_of_the_help_is_offered_with_no_daemon(herd):
    assert offered(herd, "").split() == offered(herd, "help ").split() == COMMANDS
    for command in COMMANDS:
        flags = re.findall(r"^  (?:-\w,)?(--[\w-]+)", herd(command, "--help").stdout, re.MULTILINE)
        assert offered(herd, f"{command} -").split() == flags
    assert offered(herd, "cancel ") == offered(herd, "submit --queue ") == offered(herd, "drain ") == ""
    assert not herd.home.exists()


def test_offers_suit_the_place_on_the_line(busy):
    expected = {
        "show ": "5 4 3 2 1 s1",
        "logs -n 5 ": "5 4 3 2 1",
        "cancel ": "4 3 2",
        "cancel 3 ": "4 2",
        "retry ": "5 1 s1",
        "pause ": "3",
        "resume ": "4 s1",
        "set --priority -1 ": "4 3 s1",
        "export --format csv ": "s1",
        "metrics ": "<files> 5 4 3 2 1",
        "export s1 ": "--format --json --help",
        "export --format ": "csv json optuna",
        "export --format=": "--format=csv --format=json --format=optuna",
        "ls --sweeps --state ": "running paused finished cancelled failed",
        "queue ": "add set ls rm",
        "queue rm ": "big default",
        "queue add ": "",
        "drain ": "big default 0",
        "undrain ": "1",
        "drain big,": "big,default big,0",
        "run --gpu-ids=0,": "--gpu-ids=0,1",
        "run --name ": "",
        "run --name x ": "<command 0>",
        "run -- python --": "<command 1>",
        "run python train.py --queue ": "<command 3>",
        "submit --from ": "<files>",
        "sweep ": "<files>",
        "sweep -p x=1,2 -- python ": "<command 1>",
        "sweep --early-terminate ": "asha hyperband median curve_fitting",
        "nonsense ": "",
        "ls --nonsense=": "",
    }
    assert {line: offered(busy, line) for line in expected} == expected
    assert answer(busy, "pause ") == [["word", "3", f"{ODD_NAME_SHOWN}, waiting"]]


def test_a_stuck_daemon_is_given_up_on(herd):
    herd("daemon", "start")
    daemon = herd.daemon_pid()
    os.kill(daemon, signal.SIGSTOP)
    try:
        assert offered(herd, "metrics ") == "<files>"
    finally:
        os.kill(daemon, signal.SIGCONT)


@pytest.fixture
def prefix(herd):
    folder = herd.folder / "prefix"
    herd.execute(["cmake", "--install", BUILD / "share", "--prefix", folder])
    return folder


def shell_command(herd, shell, share):
    """`shell` with the scripts in `share`, or if that is empty, set up as the help says."""
    line = re.search(rf"^  (.*completion {shell}.*)", herd("completion", "--help").stdout, re.MULTILINE)[1]
    if shell == "bash":
        line = "source /usr/share/bash-completion/bash_completion" if share else line
        (herd.folder / ".bashrc").write_text(f"{line}\nPS1='ready> '\n")
        return ["env", f"XDG_DATA_DIRS={share}:/usr/share", "bash"]
    if shell == "zsh":
        line = f"fpath+={share}/zsh/site-functions; autoload -U compinit; compinit -u" if share else line
        (herd.folder / ".zshrc").write_text(f"{line}\nPS1='ready> '\nbindkey -e\n")
        return ["zsh", "--no-globalrcs"]
    # Without this folder, fish would read every man page in the background.
    (herd.folder / ".local/share/fish/generated_completions").mkdir(parents=True)
    line = "" if share else line
    setup = f"{line}\nset fish_autosuggestion_enabled 0\nfunction fish_prompt; echo 'ready> '; end"
    return ["env", f"XDG_DATA_DIRS={share}", FISH, "--private", "--init-command", setup]


@pytest.mark.parametrize("way", ["installed", "printed"])
@pytest.mark.parametrize("shell", ["bash", "zsh", "fish"])
def test_tab_completes_in_a_real_shell(busy, prefix, shell, way):
    (busy.work / "my commands.txt").touch()
    (busy.folder / "gpuherd").symlink_to(GPUHERD)
    with Tmux(busy, shell_command(busy, shell, prefix / "share" if way == "installed" else "")) as terminal:
        terminal.resize(200, 40)
        terminal.until("^ready>")

        def type_anew(line):
            terminal.press("C-e", "C-u", "C-l")
            terminal.until(r"\A\s*ready>\s*\Z")
            terminal.press("-l", line)

        # Tab is pressed at the first bracket, and adds what the brackets hold.
        for line in [
            "gpuherd canc[el ]",
            "~/gpuherd submit --idle[-timeout ]",
            "gpuherd pause [3 ]",
            "gpuherd attach [s1 ]",
            "gpuherd ls --state fa[iled ]",
            "gpuherd ls --state=fa[iled ]",
            "true && gpuherd run --name 'a b' --mount=/a:/b --queue b[ig ]",
            "gpuherd drain default,b[ig ]",
            r"gpuherd submit --from my[\ commands.txt ]",
            r"gpuherd submit --from=my[\ commands.txt ]",
            "gpuherd run --time=1:00:00 -- sha256s[um ]",
            r"gpuherd run sha256sum my[\ commands.txt ]",
            r"gpuherd sweep -- cat my[\ commands.txt ]",
            r"gpuherd export s1 > my[\ commands.txt ]",
            "gpuherd run --name my[]",
        ]:
            typed, added = line.removesuffix("]").split("[")
            type_anew(typed + "\t+")
            terminal.until(rf"\A\s*ready> {re.escape(typed + added)}\+\s*\Z")

        type_anew("gpuherd cancel " + ("\t\t" if shell == "bash" else "\t"))
        terminal.until(r"\b2\b.*train, running")
        assert f"{ODD_NAME_SHOWN}, waiting" in terminal.screen()
        assert "broken" not in terminal.screen()
    assert not (busy.work / "ran").exists()


@pytest.mark.parametrize("shell", ["bash", "zsh", "fish"])
def test_the_printed_script_is_the_one_in_the_sources(herd, shell):
    script = (ROOT / "share" / "completions" / f"gpuherd.{shell}").read_text()
    assert herd("completion", shell).stdout == herd.json("completion", shell)["script"] == script
