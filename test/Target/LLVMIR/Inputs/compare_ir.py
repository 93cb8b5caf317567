"""Checks that two LLVM IR files have the same lines, in any order.

Attribute groups and metadata nodes are expanded in place. The names of local values, the suffixes
of struct types and the target's description are ignored.
"""

import re
import sys
from collections import Counter
from pathlib import Path

IGNORED_LINE = re.compile(r"^(source_filename|target |attributes #|![0-9]+ =|%\S+ = type|\S+:$)")


def read_normalized_lines(path):
    text = re.sub(r" *;.*", "", Path(path).read_text())
    text = re.sub(r' "target-(cpu|features)"="[^"]*"', "", text)
    definitions = dict(re.findall(r"^(![0-9]+) = (.*)", text, re.MULTILINE))
    definitions.update(re.findall(r"^attributes (#[0-9]+) = \{(.*)\}", text, re.MULTILINE))

    def expand_references(line):
        return re.sub(r"[!#][0-9]+", lambda match: expand_references(definitions[match[0]]), line)

    lines = Counter()
    for line in text.splitlines():
        if not line or IGNORED_LINE.match(line):
            continue
        if match := re.match(r"(![a-z.]+) = !\{(.*)\}", line):
            lines.update(f"{match[1]} {expand_references(node)}" for node in match[2].split(", "))
        else:
            lines[" ".join(re.sub(r"%[\w.]+", "%", expand_references(line)).split())] += 1
    return lines


expected, actual = map(read_normalized_lines, sys.argv[1:])
for line in expected - actual:
    print("missing:", line)
for line in actual - expected:
    print("unexpected:", line)
sys.exit(expected != actual)
