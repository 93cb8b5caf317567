"""Runs directives.ptx as it is, and as editors and NVRTC save it, and checks its values."""

import struct
import sys
from pathlib import Path

from bench.ptx_runner import Module

EXPRESSIONS = [7, 9, -3, 1, 2, -4, 1, -1, 1, 0, 50, 11, 0, 3, 64, 1]
EXPECTED = [*EXPRESSIONS, 195, 12, 12, 0x13, 99]

ptx = Path(sys.argv[1]).read_text()
variants = {
    "unchanged": ptx,
    "CRLF and a byte order mark": "\ufeff" + ptx.replace("\n", "\r\n"),
    "CR": ptx.replace("\n", "\r"),
    "a trailing NUL": ptx + "\0",
}
for name, text in variants.items():
    (output,) = Module(text).launch("store_values", [bytes(8 * len(EXPECTED))])
    actual = [value for (value,) in struct.iter_unpack("<q", output)]
    assert actual == EXPECTED, f"{name}: got {actual}"
