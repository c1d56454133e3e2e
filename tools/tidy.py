"""Runs clang-tidy on every unit that a build folder compiles.

A unit is passed over if it has passed before with the same tool, checks and flags, and with the same text
in it and in all that it includes. Passes are remembered in the user's cache folder, as ccache's results
are, so they also serve another clone.
"""

import argparse
import hashlib
import json
import os
import shlex
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor, as_completed
from dataclasses import dataclass
from functools import cache
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
# Version 22 passes over system headers, and so takes half the time.
TIDY = "clang-tidy-22" if shutil.which("clang-tidy-22") else "clang-tidy-19"
PASSES = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "gpuherd-tidy"


@dataclass(frozen=True)
class Source:
    path: Path
    compiler: str
    flags: tuple[str, ...]


def sources_of(build: Path) -> list[Source]:
    sources = []
    for entry in json.loads((build / "compile_commands.json").read_text()):
        path = Path(entry["file"]).resolve()
        compiler, *words = shlex.split(entry["command"])
        # Warnings are the compiler's business, and Clang does not know all of GCC's.
        flags = tuple(word for word in words[: words.index("-o")] if not word.startswith("-W"))
        if "Unity" in path.parts or not path.is_relative_to(build):
            sources.append(Source(path, compiler, flags))
    return sources


@cache
def digest_of(path: str) -> str:
    return hashlib.sha256(Path(path).read_bytes().replace(bytes(ROOT), b"")).hexdigest()


def fingerprint(source: Source, version: str) -> str | None:
    """Stands for all that decides the result. None if the file cannot even be preprocessed."""
    rule = subprocess.run([source.compiler, *source.flags, "-M", source.path], capture_output=True, text=True)
    if rule.returncode != 0:
        return None
    inputs = [__file__, str(ROOT / ".clang-tidy"), *shlex.split(rule.stdout.replace("\\\n", " "))[1:]]
    text = "\n".join([version, *source.flags, *map(digest_of, inputs)])
    return hashlib.sha256(text.replace(str(ROOT), "").encode()).hexdigest()


def complaints_about(source: Source, version: str) -> str:
    key = fingerprint(source, version)
    if key and (PASSES / key).exists():
        return ""
    command = [
        TIDY,
        "--quiet",
        f"--config-file={ROOT}/.clang-tidy",
        str(source.path),
        "--",
        *source.flags,
        "-w",
    ]
    done = subprocess.run(command, capture_output=True, text=True, errors="replace")
    if done.returncode != 0:
        return done.stdout or f"{source.path}: {TIDY} ended with status {done.returncode}\n{done.stderr}"
    if key:
        (PASSES / key).touch()
    return ""


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path, help="the folder that holds compile_commands.json")
    parser.add_argument("only", nargs="*", help="check only units whose paths hold one of these, as src/core")
    parser.add_argument("--jobs", type=int, default=2, help="how many units to check at once")
    options = parser.parse_args()

    PASSES.mkdir(parents=True, exist_ok=True)
    version = subprocess.check_output([TIDY, "--version"], text=True)
    sources = [
        source
        for source in sources_of(options.build.resolve())
        if any(part in str(source.path) for part in options.only or [""])
    ]
    failures = 0
    pool = ThreadPoolExecutor(options.jobs)
    try:
        for check in as_completed(pool.submit(complaints_about, source, version) for source in sources):
            if complaints := check.result():
                failures += 1
                print(complaints, flush=True)
    finally:
        pool.shutdown(cancel_futures=True)
    print(f"{len(sources) - failures} of {len(sources)} units pass clang-tidy.")
    return 1 if failures or not sources else 0


if __name__ == "__main__":
    sys.exit(main())
