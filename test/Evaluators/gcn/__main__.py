"""Prints the registers that a device function returns, for one input.

python -m Evaluators.gcn out.s get_remainder 12582914 3
v0=0x00000002
"""

import argparse
import sys
from pathlib import Path

from .program import Program


def parse_word(text):
    return int(text, 0) & 0xFFFFFFFF


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("assembly", help="the assembly file, or - for standard input")
    parser.add_argument("function")
    parser.add_argument("arguments", nargs="*", type=parse_word, help="the bits of v0, v1, ...")
    parser.add_argument("--inreg", action="store_true", help="pass the arguments in SGPRs")
    parser.add_argument("--result-count", type=int, default=1, help="the registers to print")
    options = parser.parse_args()
    text = sys.stdin.read() if options.assembly == "-" else Path(options.assembly).read_text()
    results = Program(text).call_function(
        options.function, options.arguments, options.result_count, inreg=options.inreg
    )
    print(" ".join(f"v{index}={int(result[0]):#010x}" for index, result in enumerate(results)))


main()
