"""Makes docs/top.png: runs a scene on the simulated driver, and draws what tmux holds of `gpuherd top`.

After `./dev test`, run `build/venv/bin/python tools/top_picture.py`. It takes two minutes, and needs the
DejaVu fonts (Debian's fonts-dejavu-core). The scene's jobs are this file again, under other names.
"""

import itertools
import math
import os
import random
import re
import shlex
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
COLUMNS, ROWS = 128, 40
CELL_WIDTH, CELL_HEIGHT, FONT_SIZE, MARGIN = 12, 24, 20, 18
BACKGROUND, FOREGROUND = "#14171d", "#d5dae3"
INKS = {31: "#f27983", 32: "#8fd18a", 33: "#ecc777", 34: "#6cb2f7", 35: "#c99bf0", 36: "#63cdd8"}
BRAILLE_DOTS = [(0, 0), (0, 1), (0, 2), (1, 0), (1, 1), (1, 2), (0, 3), (1, 3)]

SCENE = """
gpuherd-sim init 24G 24G 24G 24G 'name=Simulated GPU 24 GiB'
gpuherd-sim foreign 3 memory=7G load=0
gpuherd submit --gpu-ids 0 --vram 20G -- python pretrain.py --gib 18 --steps 9000 --duty 0.97
gpuherd submit --gpu-ids 1 --vram 10G -- python finetune.py --gib 8 --steps 1500 --duty 0.4 --lr 3e-4
gpuherd submit --gpu-ids 1 --vram 10G -- python finetune.py --gib 8 --steps 1500 --duty 0.4 --lr 1e-4
gpuherd submit --gpu-ids 3 --vram 8G --use-busy-gpus --name notebook -- {hold} 5G --seconds 900
gpuherd wait $(gpuherd submit --gpu-ids 2 -- python evaluate.py --gib 30) || true
gpuherd submit --gpus 2 --after 1 -- python evaluate.py --gib 12
gpuherd submit --gpu-ids 1 --vram 10G -- python finetune.py --gib 8 --steps 1500 --duty 0.4 --lr 3e-5
gpuherd sweep --detach sweep.yaml
"""
SWEEP = """
name: resnet
command: [python, train.py, --gib, 6, --steps, 130, --duty, 0.45, "${args}"]
metric: {name: val_acc, goal: maximize}
parameters: {lr: {min: 1e-5, max: 1e-2, distribution: log_uniform_values}, bs: {values: [64, 128]}}
run_cap: 40
concurrency: 2
seed: 1
resources: {gpu_ids: 2, vram: 9G}
"""


def train() -> None:
    """Acts as a training script would, with pauses for validation."""
    sys.path.append(str(ROOT / "sim"))
    import hold
    import tqdm

    words = " ".join(sys.argv[1:]).replace("=", " ").split()
    option = {flag.lstrip("-"): float(value) for flag, value in zip(words[::2], words[1::2], strict=True)}
    card = hold.Card()
    card.allocate(int(option["gib"] * 2**30))
    ceiling = 0.95 - 0.04 * (math.log10(option.get("lr", 1e-3)) + 3) ** 2
    steps = int(option["steps"])
    for step in (bar := tqdm.trange(1, steps + 1, ncols=100)):
        duty = option["duty"] * (0.3 if step % 230 > 200 else random.uniform(0.85, 1))
        card.work(0.1 * duty)
        card.idle(0.1 * (1 - duty))
        learned = 1 - math.exp(-step / min(steps / 4, 500))
        loss = 2.3 - 2 * ceiling * learned + random.gauss(0, 0.01)
        if step % 65 == 0:
            bar.write(
                f"step={step} loss={loss:.4f} val_acc={ceiling * learned:.4f} lr={option.get('lr', 1e-3):g}"
            )


def capture(folder: Path) -> str:
    for name in ("pretrain.py", "finetune.py", "evaluate.py", "train.py"):
        (folder / name).symlink_to(Path(__file__).resolve())
    (folder / "sweep.yaml").write_text(SWEEP)
    env = {
        "PATH": os.pathsep.join([str(ROOT / "build/bin"), str(Path(sys.executable).parent), os.defpath]),
        "LANG": "C.UTF-8",
        "LD_LIBRARY_PATH": str(ROOT / "build/sim"),
        "GPUHERD_SIM_STATE": str(folder / "cards"),
        "GPUHERD_HOME": str(folder / "home"),
        "GPUHERD_LEDGER": str(folder / "ledger"),
        "GPUHERD_IDLE_AFTER": "1m",
    }

    def run(script: str) -> str:
        return subprocess.check_output(["sh", "-ec", script], env=env, cwd=folder, text=True)

    tmux = "tmux -u -f /dev/null -S tmux.sock"
    try:
        run(SCENE.format(hold=shlex.quote(str(ROOT / "sim/hold.py"))))
        run(f"{tmux} new-session -d -x {COLUMNS} -y {ROWS} gpuherd top")
        time.sleep(118)
        return run(f"{tmux} capture-pane -p -e")
    finally:
        run(f"{tmux} kill-server || true; gpuherd cancel --all; gpuherd daemon stop")


def cells(screen: str) -> Iterator[tuple[int, int, str, set[int]]]:
    """Each character's column and row, and the SGR codes in force there."""
    codes: set[int] = set()
    for row, line in enumerate(screen.splitlines()):
        columns = itertools.count()
        for sequence, letter in re.findall(r"\x1b\[([\d;]*)m|(.)", line):
            for code in [] if letter else map(int, (sequence or "0").split(";")):
                codes = set() if code == 0 else codes - (set(INKS) if 30 <= code <= 39 else set()) | {code}
            if letter:
                yield next(columns), row, letter, codes


def draw(screen: str, path: Path) -> None:
    from PIL import Image, ImageColor, ImageDraw, ImageFont

    def mix(colour: str, share: float) -> str:
        pairs = zip(ImageColor.getrgb(colour), ImageColor.getrgb(BACKGROUND), strict=True)
        return "#" + "".join(f"{round(share * ink + (1 - share) * paper):02x}" for ink, paper in pairs)

    image = Image.new("RGB", (COLUMNS * CELL_WIDTH + 2 * MARGIN, ROWS * CELL_HEIGHT + 2 * MARGIN), BACKGROUND)
    pen = ImageDraw.Draw(image)
    plain, bold = (ImageFont.truetype(f"DejaVuSansMono{face}.ttf", FONT_SIZE) for face in ("", "-Bold"))
    for column, row, letter, codes in cells(screen):
        x, y = MARGIN + column * CELL_WIDTH, MARGIN + row * CELL_HEIGHT
        cell = (x, y, x + CELL_WIDTH - 1, y + CELL_HEIGHT - 1)
        ink = mix(next((INKS[code] for code in codes & set(INKS)), FOREGROUND), 0.55 if 2 in codes else 1)
        if 7 in codes:
            pen.rectangle(cell, ink)
            ink = BACKGROUND
        # Terminals draw shades and Braille themselves, so that the cells join up.
        if letter in "░▒█":
            pen.rectangle(cell, mix(ink, {"░": 0.25, "▒": 0.5, "█": 1}[letter]))
        elif ord(letter) >> 8 == 0x28:
            for across, down in (dot for bit, dot in enumerate(BRAILLE_DOTS) if ord(letter) >> bit & 1):
                left, top = x + 1 + across * CELL_WIDTH // 2, y + 1 + down * CELL_HEIGHT // 4
                pen.rectangle((left, top, left + 2, top + 2), ink)
        else:
            pen.text((x, y), letter, ink, bold if 1 in codes else plain)
    image.quantize(128, Image.Quantize.FASTOCTREE).save(path, optimize=True)


if __name__ == "__main__":
    if Path(sys.argv[0]).is_symlink():
        train()
    else:
        with tempfile.TemporaryDirectory() as folder:
            draw(capture(Path(folder)), ROOT / "docs/top.png")
