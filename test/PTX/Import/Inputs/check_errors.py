"""Checks the message and the line of the error for each malformed statement.

Usage: check_errors.py DIRECTORY
"""

import sys
from pathlib import Path

from Interpreter.Inputs.launcher import launch_kernel

PROLOGUE = """.version 8.0
.target sm_90
.address_size 64
.func (.param .b32 result) callee(.param .b8 pair[8]) { ret; }
.entry kernel(.param .u32 count) {
.reg .b32 %r<4>; .reg .b64 wide; .reg .pred p; .param .b32 word;
"""
CASES = {
    "mov.u32 %r4, 0;": "'%r4' is not declared, in 'mov.u32'",
    "mov.u32 %r0, %r01;": "'%r01' is not declared",
    "{ .reg .b32 inner; } mov.u32 inner, 0;": "'inner' is not declared",
    "{ inside: } bra inside;": "the label 'inside' is not defined",
    "again: again: bra again;": "'again' is defined twice",
    "add.u32 %r0, %r1;": "expected 3 operands, but found 2, in 'add.u32'",
    "add.u64 wide, wide, %r0;": "expected 64 bits instead of '%r0'",
    "add.u64 %r0, wide, wide;": "expected 64 bits instead of '%r0'",
    "@%r0 ret;": "expected a predicate instead of '%r0'",
    "mov.u32 %tid.x, 0;": "expected a register instead of '%tid.x'",
    "ld.global.u32 %r0, wide;": "expected an address instead of 'wide'",
    "ld.global.v4.u32 {%r0, %r1}, [wide];": "expected 4 elements in '{%r0, %r1}'",
    "ld.param.u64 wide, [count];": "expected 64 bits instead of 'count'",
    "mov.b32 {%r0, %r1, %r2}, %r3;": "cannot split 32 bits into 3 elements",
    "call (word), callee, (word, word);": "'callee' has 1 parameters and 1 results, but the call",
    "call (word), callee, (%r0);": "'%r0' does not match the type of its parameter",
    "call wide;": "expected the prototype or the targets of the indirect call",
    "brx.idx %r0, p;": "expected the label of a '.branchtargets'",
    ".global .u64 address = missing;": "the initializer of 'address' has the undeclared name",
    "sqrt.rn.f32 %r0;": "does not support 1 operands instead of 2, in 'sqrt.rn.f32'",
    "fma.rn.oob.f16x2 %r0, %r1, %r2, %r3;": "does not support the modifier '.oob'",
}


def main():
    directory = Path(sys.argv[1])
    directory.mkdir(parents=True, exist_ok=True)
    line = PROLOGUE.count("\n") + 1
    for index, (statement, message) in enumerate(CASES.items()):
        path = directory / f"case{index}.ptx"
        path.write_text(f"{PROLOGUE}{statement}\n}}\n")
        result = launch_kernel(path, "--grid=1", "--block=1", 0)
        assert result.exit_status == 2, result
        assert result.output.startswith(f"{path}:{line}:"), result
        assert message in result.output, result

    path, depth = directory / "nested.ptx", 2000
    headers = "".join(f"loop{i}: add.u32 %r0, %r0, 1;\n" for i in range(depth))
    latches = "".join(f"@p bra loop{i};\n" for i in reversed(range(depth)))
    path.write_text(f"{PROLOGUE}{headers}{latches}}}\n")
    result = launch_kernel(path, "--grid=1", "--block=1", 0)
    assert "error: the control flow of 'kernel' is nested too deeply" in result.output, result


if __name__ == "__main__":
    main()
