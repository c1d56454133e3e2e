"""Takes the README's picture of the portal, from a minute and a half of work on four simulated cards.

After ./dev test, and with pngquant installed: build/venv/bin/python tools/screenshot.py docs/portal.png
The page uses the fonts that are installed. The picture in docs/ was taken with fonts-inter.
"""

import argparse
import os
import shlex
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from playwright.sync_api import sync_playwright

ROOT = Path(__file__).resolve().parents[1]
QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]

TRAIN = "-- python3 train.py --memory"
BESIDE_OTHERS = "--gpu-ids 3 --use-busy-gpus"
# Each command, and the seconds that pass after it.
SCRIPT = [
    ("gpuherd-sim init 24G 24G 24G 24G", 0),
    ("gpuherd-sim foreign 3 memory=9G", 0),
    ("gpuherd sweep sweep.yaml --detach", 0),
    (f"gpuherd submit --name export {BESIDE_OTHERS} --vram 4G {TRAIN} 3G", 6),
    (f"gpuherd submit --name finetune --gpu-ids 0 {TRAIN} 30G", 6),
    (f"gpuherd submit --name finetune --gpu-ids 0 {TRAIN} 19G --epochs 600 --load 0.85", 18),
    ("gpuherd submit --name evaluate --gpus 0 -- python3 -c 'import torchvison'", 5),
    (f"gpuherd submit --name distil {BESIDE_OTHERS} --vram 10G {TRAIN} 7G --epochs 400 --load 0.5", 30),
    (f"gpuherd submit --name pretrain --gpu-ids 0 {TRAIN} 20G", 25),
]


def run(command: str) -> str:
    return subprocess.check_output(shlex.split(command), cwd=ROOT / "tools" / "scene", text=True).strip()


@contextmanager
def scene() -> Iterator[str]:
    """Plays the script in a home of its own, and yields the portal's link while the jobs go on."""
    with tempfile.TemporaryDirectory() as home:
        os.environ.pop("CUDA_VISIBLE_DEVICES", None)
        os.environ.update(
            PATH=f"{ROOT}/build/bin:{Path(sys.executable).parent}:{os.environ['PATH']}",
            PYTHONPATH=f"{ROOT}/sim",
            LD_LIBRARY_PATH=f"{ROOT}/build/sim",
            GPUHERD_HOME=home,
            GPUHERD_LEDGER=f"{home}/ledger",
            GPUHERD_SIM_STATE=f"{home}/cards",
        )
        try:
            for command, seconds in SCRIPT:
                run(command)
                time.sleep(seconds)
            yield run("gpuherd portal")
        finally:
            run("gpuherd cancel --all")
            run("gpuherd daemon stop")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("picture", type=Path)
    picture = parser.parse_args().picture
    with scene() as link, sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=QUIET)
        page = browser.new_page(viewport={"width": 1360, "height": 800})
        page.goto(link)
        page.get_by_role("group", name="Jobs on GPU 0").get_by_role("link").first.wait_for()
        # The picture is published, and the name of the machine that took it should not be.
        page.locator(".host").evaluate("host => host.hidden = true")
        shot = page.screenshot(full_page=True)
    picture.write_bytes(subprocess.check_output(["pngquant", "--nofs", "--speed=1", "-"], input=shot))


if __name__ == "__main__":
    main()
