"""Checks that each workaround's marker has a test of stock and a row in the manual, and vice versa.

usage: check_markers.py ROOT
"""

import re
import sys
from pathlib import Path

MARKER = re.compile(r"WORKAROUND\(([a-z0-9-]+), (?:llvm/llvm-project#\d+|unreported)\):")
GPUSAFE_COMMAND = re.compile(r"(?:RUN|DEFINE):.*(?<![\w/.-])gpusafe(?:-opt)? ")


def find_problems(root):
    slugs = set()
    for path in sorted((root / "lib").rglob("*.[ch]*")):
        for number, line in enumerate(path.read_text().splitlines(), 1):
            if match := MARKER.search(line):
                slugs.add(match[1])
            elif "WORKAROUND" in line and not line.startswith("#"):
                yield f"{path.relative_to(root)}:{number}: expected WORKAROUND(slug, report):"
    tests = {
        path.stem: path
        for path in (root / "test/UpstreamFaults").iterdir()
        if path.suffix in (".ll", ".mlir", ".test")
    }
    manual = "".join(path.read_text() for path in (root / "docs/workarounds").glob("*.md"))
    for slug in sorted(slugs):
        if slug not in tests:
            yield f"{slug}: test/UpstreamFaults has no test of this name"
        if f"`{slug}`" not in manual:
            yield f"{slug}: docs/workarounds does not list it"
    for slug, path in sorted(tests.items()):
        if slug not in slugs:
            yield f"{slug}: lib has no marker for this test"
        if GPUSAFE_COMMAND.search(path.read_text().replace("gpusafe run ", "")):
            yield f"{slug}: a test of stock may use `gpusafe run`, and no other command of ours"


sys.exit("\n".join(find_problems(Path(sys.argv[1]))) or 0)
