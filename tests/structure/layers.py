"""Prints each #include that goes against the layers, and then exits with 1.

usage: layers.py SOURCE_FOLDER
"""

import os
import re
import sys
from collections.abc import Iterator
from pathlib import Path

# The folders of src/. Each may include those before it.
LAYERS = [
    "base",
    "range",
    "driver",
    "trace",
    "host",
    "vm",
    "guard",
    "pool",
    "copy",
    "share",
    "growth",
    "heap",
    "containers",
    "deep",
]

# Who else may include headers of src/, and which: both are beginnings of paths.
INSIDERS = {
    "cli/hash.h": ("src/base/hash.h",),
    "cli/report/symbols.c": ("src/trace/elf_file.h",),
    "preload/": ("src/",),
    "sim/": ("src/base/size.h", "src/driver/api.h"),
    "tests/unit/": ("src/",),
    # Unit tests that need their suite's fixture.
    "tests/deep/random_test.c": ("src/deep/",),
    "tests/driver/harness.h": ("src/base/size.h",),
    "tests/guard/walk_test.c": ("src/guard/quarantine.h",),
    "tests/host/": ("src/host/registration.h",),
    "tests/share/": ("src/share/",),
    # These replace functions in the driver's table.
    "tests/containers/rival_test.c": ("src/driver/driver.h",),
    "tests/pool/broken_order_test.c": ("src/driver/driver.h",),
    "tests/pool/late_notice_test.c": ("src/driver/driver.h",),
    "tests/soak/holdings.c": ("src/driver/driver.h",),
    "tests/support/stalled_driver.h": ("src/driver/driver.h",),
}

FOLDERS = ["bench", "bindings", "cli", "examples", "include", "preload", "sim", "src", "tests"]
SUFFIXES = {".c", ".h", ".cpp", ".hpp", ".cu", ".cuh"}
INCLUDE = re.compile(r'\s*#\s*include\s*["<]([^">]+)[">]')


def includes_of(root: Path, file: Path) -> Iterator[tuple[int, str]]:
    """Gives the line and the path of each of the project's own files that `file` includes."""
    for number, line in enumerate(file.read_text(encoding="utf-8").splitlines(), 1):
        if match := INCLUDE.match(line):
            places = (folder / match[1] for folder in (file.parent, root / "src", root))
            if header := next(filter(Path.is_file, places), None):
                yield number, os.path.relpath(header, root)


def objection_within(layer: str, header: str) -> str | None:
    if header.startswith("include/"):
        return None
    if not header.startswith("src/"):
        return "which is outside the library"
    other = header.split("/")[1]
    return None if other in LAYERS[: LAYERS.index(layer) + 1] else f"which is above {layer}"


def objection_outside(file: str, header: str) -> str | None:
    is_let_in = any(
        file.startswith(insider) and header.startswith(headers)
        for insider, headers in INSIDERS.items()
    )
    return "which is internal" if header.startswith("src/") and not is_let_in else None


def complaints_about(root: Path, file: Path) -> Iterator[str]:
    name = os.path.relpath(file, root)
    folder, layer = name.split("/")[:2]
    if folder == "src" and layer not in LAYERS:
        yield f"{name}: is in no layer; give its folder a place in {Path(__file__).name}"
        return
    for number, header in includes_of(root, file):
        why = (
            objection_within(layer, header) if folder == "src" else objection_outside(name, header)
        )
        if why:
            yield f"{name}:{number}: includes {header}, {why}"


def main() -> int:
    root = Path(sys.argv[1])
    files = sorted(
        f for folder in FOLDERS for f in root.glob(f"{folder}/**/*") if f.suffix in SUFFIXES
    )
    complaints = [complaint for file in files for complaint in complaints_about(root, file)]
    print(*complaints, f"{len(files)} files, {len(complaints)} complaints", sep="\n")
    return 1 if complaints or not files else 0


if __name__ == "__main__":
    sys.exit(main())
