"""Checks that each library includes only the headers that docs/architecture.md allows."""

import re
import sys
from pathlib import Path

# Dependences that the order of the table would allow.
FORBIDDEN = {
    "Conversion": {"Check", "Repair"},
    "Target": {"Check", "Repair"},
    "Interpreter": {"Analysis", "Transforms", "Check", "Repair", "Conversion", "Target", "Parser"},
}


def parse_library_order(page):
    table = page.read_text(encoding="utf-8").partition("`lib/`")[2].split("\n\n")[0]
    cells = " ".join(re.findall(r"^\| (`.*?) \|", table, re.MULTILINE))
    return list(dict.fromkeys(re.findall(r"`(\w+)", cells)))


def find_errors(root):
    order = parse_library_order(root / "docs/architecture.md")
    for directory in (root / "lib", root / "include/GpuSafe"):
        for path in sorted([*directory.rglob("*.h"), *directory.rglob("*.cpp")]):
            library = path.relative_to(directory).parts[0]
            allowed = set(order[: order.index(library) + 1]) - FORBIDDEN.get(library, set())
            for header in re.findall(r'#include "(.*)"', path.read_text(encoding="utf-8")):
                if header.startswith("GpuSafe/"):
                    included = header.split("/")[1]
                elif header.startswith("../"):
                    included = (path.parent / header).resolve().relative_to(directory).parts[0]
                else:
                    continue
                if included not in allowed:
                    yield f"{path}: {library} may not include {header}"


if __name__ == "__main__":
    sys.exit("\n".join(find_errors(Path(sys.argv[1]).resolve())) or 0)
