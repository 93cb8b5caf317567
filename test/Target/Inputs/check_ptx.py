"""Checks the assertions of a test by running PTX files with `gpusafe run`.

    check_ptx.py TEST PTX... [--prefix PREFIX]

Each line of TEST with `EVAL:` (or `PREFIX:`) holds Python code. An expression must be true, and a
statement prepares later lines. A `-` among the files reads PTX from standard input.

    ; EVAL: get_remainder(f32(1e10), f32(3)) == f32(1)
    ; EVAL: rows = array("i", range(64)); launch("reverse", rows, block=64)
    ; EVAL: rows[0] == 63

In scope are each function of the PTX, the names of `math`, and those in `create_scope`. An argument
is a bit pattern, a float, the name of a symbol, a buffer, which is updated in place, or a pair of a
buffer and a byte offset. A result is a bit pattern.
"""

import argparse
import ast
import contextlib
import math
import re
import struct
import sys
from array import array
from functools import partial
from pathlib import Path

from bench.ptx_runner import Call, CallResult, KernelReport, Module, Pointer
from bench.tools import BenchError

FLOAT_FORMATS = {"f16": "<e", "f32": "<f", "f64": "<d"}


def encode_float(type_name, value):
    return int.from_bytes(struct.pack(FLOAT_FORMATS[type_name], value), "little")


def encode_bf16(value):
    upper_half, lower_half = divmod(encode_float("f32", value), 2**16)
    assert lower_half == 0, f"bf16 cannot represent {value}"
    return upper_half


def to_float(bits, type_name):
    size = struct.calcsize(FLOAT_FORMATS[type_name])
    return struct.unpack(FLOAT_FORMATS[type_name], (bits % 256**size).to_bytes(size, "little"))[0]


def to_signed(bits, width):
    return (bits + 2 ** (width - 1)) % 2**width - 2 ** (width - 1)


def pack(width, *elements):
    """Returns the bits of a vector of `elements`, each of `width` bits, with the first lowest."""
    return sum(element % 2**width << width * index for index, element in enumerate(elements))


def get_error(function, *arguments, **options):
    """Returns what the interpreter reports for the call, or ""."""
    try:
        function(*arguments, **options)
    except KernelReport as report:
        return str(report)
    return ""


def overwrite_buffer(buffer, data):
    memoryview(buffer).cast("B")[:] = data


class Runner:
    """Runs calls and launches.

    A process for each call would take most of a test's time. So a dry run of the assertions only
    records the calls, and one process then computes all their results.
    """

    def __init__(self, ptx):
        self.module = Module(ptx)
        self.is_dry_run = True
        self.results = {}

    def run_recorded_calls(self):
        calls, self.results, self.is_dry_run = list(self.results), {}, False
        # After an error, each call runs alone, so that the error goes to its assertion.
        with contextlib.suppress(BenchError):
            self.results = dict(zip(calls, self.module.run_calls(calls), strict=True))

    def create_call(self, name, arguments):
        """Returns the call, and the buffers among `arguments`."""
        buffers, encoded = {}, []
        for argument, parameter in zip(arguments, self.module.signatures[name][1], strict=True):
            if isinstance(argument, float):
                argument = encode_float(f"f{8 * parameter.size}", argument)
            elif not isinstance(argument, int | str):
                buffer, offset = argument if isinstance(argument, tuple) else (argument, 0)
                buffers[id(buffer)] = buffer
                argument = Pointer(list(buffers).index(id(buffer)), offset)
            encoded.append(argument)
        return Call(name, tuple(encoded), tuple(map(bytes, buffers.values()))), buffers.values()

    def call_function(self, name, *arguments):
        call, buffers = self.create_call(name, arguments)
        if call not in self.results:
            self.results[call] = (
                CallResult(0, call.buffers) if self.is_dry_run else self.module.run_calls([call])[0]
            )
        for buffer, data in zip(buffers, self.results[call].buffers, strict=True):
            overwrite_buffer(buffer, data)
        return self.results[call].value

    def count_atomics(self, name, *arguments):
        """Returns how many atomic instructions the call executes."""
        if self.is_dry_run:
            return 0
        module = Module(self.module.ptx, records_profile=True)
        module.run_calls([self.create_call(name, arguments)[0]])
        return module.profile["atomics"]

    def launch_kernel(self, name, *arguments, block=1):
        if self.is_dry_run:
            return
        encoded = []
        for argument, parameter in zip(arguments, self.module.signatures[name][1], strict=True):
            if not isinstance(argument, int):
                argument = bytes(argument)
            elif parameter.length:
                argument = (argument % 256**parameter.size).to_bytes(parameter.size, "little")
            encoded.append(argument)
        outputs = self.module.launch(name, encoded, str(block))
        for argument, data in zip(arguments, outputs, strict=True):
            if not isinstance(argument, int):
                overwrite_buffer(argument, data)

    def read_variable(self, name):
        return b"" if self.is_dry_run else self.module.read_variable(name)

    def get_body(self, name):
        """Returns the text of the function `name`."""
        pattern = rf"\b{name}\([^()]*\)[^;{{]*^{{(.*?)^}}"
        return re.search(pattern, self.module.ptx, re.DOTALL | re.MULTILINE)[1]

    def has_generic_local_access(self, name):
        """Returns whether the function passes a result of `cvta.local` to a `.local` access.

        The interpreter gives an object the same address in both spaces, so a run cannot show that.
        """
        body = self.get_body(name)
        generic = re.findall(r"cvta\.local\.u64\s+(%\w+)", body)
        return not set(generic).isdisjoint(re.findall(r"(?:ld|st)\.local[^;]*\[(%\w+)", body))


def create_scope(runner):
    scope = {name: value for name, value in vars(math).items() if not name.startswith("_")}
    scope |= {name: partial(encode_float, name) for name in FLOAT_FORMATS}
    scope |= {
        # The built-in would end a dry run at the first wrong result.
        "all": lambda conditions: all(list(conditions)),
        "array": array,
        "bf16": encode_bf16,
        "count_atomics": runner.count_atomics,
        "get_body": runner.get_body,
        "get_error": get_error,
        "has_generic_local_access": runner.has_generic_local_access,
        "launch": runner.launch_kernel,
        "pack": pack,
        "read_variable": runner.read_variable,
        "to_float": to_float,
        "to_signed": to_signed,
    }
    return scope | {name: partial(runner.call_function, name) for name in runner.module.signatures}


def check_line(code, scope):
    """Runs `code`. Returns a description of its failure, or None."""
    statements = ast.parse(code).body
    if len(statements) > 1 or not isinstance(statements[0], ast.Expr):
        exec(code, scope)
        return None
    expression = statements[0].value
    if not (isinstance(expression, ast.Compare) and isinstance(expression.ops[0], ast.Eq)):
        result = eval(code, scope)
        return None if result or result is None else "the expression is false"
    sides = (expression.left, *expression.comparators)
    values = [eval(ast.unparse(side), scope) for side in sides]
    if all(value == values[0] for value in values):
        return None
    actual, *expected = (hex(value) if isinstance(value, int) else str(value) for value in values)
    return f"got {actual}, expected {' and '.join(expected)}"


def find_failures(ptx, checks):
    """Yields the line number, the code and the failure of each of `checks` that fails."""
    runner = Runner(ptx)
    scope = create_scope(runner)
    for _, code in checks:
        # The results of a dry run are zeros, which an assertion may index or divide by.
        with contextlib.suppress(ArithmeticError, LookupError):
            check_line(code, scope)
    runner.run_recorded_calls()
    scope = create_scope(runner)
    for number, code in checks:
        try:
            failure = check_line(code, scope)
        except BenchError as error:
            failure = str(error)
        if failure:
            yield number, code, failure


def main():
    parser = argparse.ArgumentParser(description="Checks the assertions of a test against PTX.")
    parser.add_argument("test", type=Path)
    parser.add_argument("ptx", nargs="+")
    parser.add_argument("--prefix", default="EVAL")
    options = parser.parse_args()
    pattern = re.compile(rf"(?://|;|#) {re.escape(options.prefix)}: (.*)")
    lines = enumerate(options.test.read_text().splitlines(), 1)
    checks = [(number, match[1]) for number, line in lines if (match := pattern.search(line))]
    if not checks:
        sys.exit(f"{options.test} has no line with '{options.prefix}:'")
    has_failed = False
    for path in options.ptx:
        ptx = sys.stdin.read() if path == "-" else Path(path).read_text()
        for number, code, failure in find_failures(ptx, checks):
            print(f"{options.test}:{number}: in {path}: {code}\n  {failure}", file=sys.stderr)
            has_failed = True
    sys.exit(has_failed)


if __name__ == "__main__":
    main()
