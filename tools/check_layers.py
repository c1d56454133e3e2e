"""Checks the includes under src/.

A folder may include only itself and what its CMakeLists.txt USES, directly or through those folders.
The pure folders may also include nothing that reaches outside the process, even by way of another header.
"""

import re
import sys
from collections.abc import Iterator
from functools import cache
from pathlib import Path

SOURCES = Path(__file__).resolve().parents[1] / "src"

PURE_FOLDERS = {"container", "core", "search", "slurm", "output"}
OUTWARD_HEADERS = re.compile(
    r"""
      base/(clock|fd|files|home|http|http_server|limits|loop|mark|process|socket)\.hpp
    | (?!re2/|fmt/).*\.h          # POSIX, C and the C libraries
    | boost/(asio|beast).*
    | fmt/(os|ostream)\.h
    | atomic | barrier | condition_variable | future | latch | (shared_)?mutex | semaphore | thread
    | csignal | cstdio | cstdlib | ctime | filesystem | fstream | iostream | random
    """,
    re.VERBOSE,
)
INCLUDE = re.compile(r'\s*#\s*include\s*([<"])(.+?)[>"]')


@cache
def usable_from(folder: str) -> frozenset[str]:
    uses = re.search(r"\bUSES\b(.*?)(\bLINKS\b|\))", (SOURCES / folder / "CMakeLists.txt").read_text(), re.S)
    return frozenset({folder}).union(*map(usable_from, uses[1].split() if uses else []))


def includes_of(path: Path) -> Iterator[tuple[int, str, bool]]:
    """Each include's line number and header, and whether it is in quotes."""
    for number, line in enumerate(path.read_text().splitlines(), start=1):
        if found := INCLUDE.match(line):
            yield number, found[2], found[1] == '"'


def way_outside(header: str, trail: tuple[str, ...] = ()) -> tuple[str, ...]:
    """The chain of includes from `header` to one that reaches outside; empty if there is none."""
    if OUTWARD_HEADERS.fullmatch(header):
        return (*trail, header)
    if header in trail or not (SOURCES / header).is_file():
        return ()
    ways = (way_outside(inner, (*trail, header)) for _, inner, _ in includes_of(SOURCES / header))
    return next(filter(None, ways), ())


def objection(folder: str, header: str, quoted: bool) -> str | None:
    ours = (SOURCES / header).is_file()
    if quoted != ours or ".." in header:
        return f'{header}: write our own headers as "folder/file.hpp", and others in angle brackets'
    if ours and header.partition("/")[0] not in usable_from(folder):
        return f"{header}: {folder} may include only {', '.join(sorted(usable_from(folder)))}"
    if folder in PURE_FOLDERS and (way := way_outside(header)):
        return f"{' -> '.join(way)}: {folder} is pure, and this reaches outside"
    return None


def main() -> int:
    faults = [
        f"{path.relative_to(SOURCES.parent)}:{number}: {fault}"
        for path in sorted(SOURCES.glob("*/**/*.[ch]pp"))
        for number, header, quoted in includes_of(path)
        if (fault := objection(path.relative_to(SOURCES).parts[0], header, quoted))
    ]
    for fault in faults:
        print(fault, file=sys.stderr)
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main())
