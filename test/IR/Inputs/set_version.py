"""Copies bytecode whose only versioned dialect has version 1, with another version below 128.

Usage: set_version.py INPUT VERSION OUTPUT
"""

import sys
from pathlib import Path

DIALECT_VERSION_SECTION = 7


def encode_section(version):
    """Returns the section's ID, then its length and `version` as one-byte varints."""
    return bytes([DIALECT_VERSION_SECTION, 1 << 1 | 1, version << 1 | 1])


bytecode = Path(sys.argv[1]).read_bytes()
assert encode_section(1) in bytecode
Path(sys.argv[3]).write_bytes(
    bytecode.replace(encode_section(1), encode_section(int(sys.argv[2])), 1)
)
