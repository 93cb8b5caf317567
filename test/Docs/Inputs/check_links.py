"""Checks that each relative link of the manual under a directory leads to a file and a heading."""

import re
import sys
from pathlib import Path

from pages import list_pages, strip_code_blocks


def list_anchors(page):
    """Returns the anchors that GitHub derives from the headings of `page`."""
    headings = re.findall(r"^#+ (.*)", strip_code_blocks(page), re.MULTILINE)
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


def find_errors(root):
    linked = {root / "README.md"}
    for page in list_pages(root):
        for line_number, line in enumerate(strip_code_blocks(page).splitlines(), 1):
            for link in re.findall(r"\]\((?!\w+:)([^)]+)\)", re.sub(r"`[^`]*`", "", line)):
                name, _, anchor = link.partition("#")
                target = (page.parent / name).resolve() if name else page
                if not target.exists():
                    yield f"{page}:{line_number}: no file for {link}"
                elif anchor and anchor not in list_anchors(target):
                    yield f"{page}:{line_number}: no heading for {link}"
                # A page beside a directory of the same name is that directory's index.
                if page.name == "README.md" or target.parent == page.with_suffix(""):
                    linked.add(target)
    for page in sorted(set(root.glob("docs/**/*.md")) - linked):
        yield f"{page}: the README does not list this page"


if __name__ == "__main__":
    sys.exit("\n".join(find_errors(Path(sys.argv[1]).resolve())) or 0)
