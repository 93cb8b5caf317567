"""usage: check_errors.py DIRECTORY. Checks the position and the message of each syntax error.

In a case, `»` precedes the offending token. The files stay in DIRECTORY.
"""

import subprocess
import sys
from pathlib import Path

HEADER = ".version 8.0\n.target sm_90\n.address_size 64\n"
FILES = {
    ".version »9.6": "PTX version 9.6 is not supported; the latest supported is 9.5",
    ".version »8": "expected a version such as 8.0, found '8'",
    "».target sm_90": "expected '.version', found '.target'",
    ".version 8.0\n».target debug": "'.target' names no architecture",
    ".version 8.0\n.target sm_90\n».address_size 16": "the address size is 16; expected 32 or 64",
}
DIRECTIVES = {
    "».version 8.0": "a second '.version'",
    "».frobnicate 1;": "unknown or misplaced directive '.frobnicate'",
    "»#define N 4": "preprocessor directives are not supported",
    "»/* comment": "unterminated comment",
    '.file 1 »"kernel.cu\n"': "unterminated string",
    ".global .u32 a;»\0.global .u32 b;": "unexpected NUL byte",
    ".global .u32»\u00a0a;": "unexpected non-ASCII or control character",
    ".global ».u33 a;": "unknown or misplaced type '.u33'",
    ".global .align »3 .u32 a;": "the alignment 3 is not a power of two",
    ".global .b8 a[»-1];": "the array extent -1 of 'a' is out of range",
    ".global .b64 »a[4294967296][4294967296];": "'a' has more than 1099511627775 bytes",
    ".global .u32 a[2] = {1, 2, »3};": "the initializer has more than 2 elements",
    ".global .u32 a = »{1};": "expected an operand, found '{'",
    ".global .u8 a = »0xf0(a);": "the mask 0xf0 does not select one byte",
    ".global .u32 a = 1 »/ (2 - 2);": "cannot evaluate '/': the divisor is zero",
    ".global .f32 a = 1 »+ 2.0;": "the operands must be two integers or two doubles",
    ".global .f32 a = »0f3F80;": "malformed or out-of-range number '0f3F80'",
    ".global .u64 a = »" + "9" * 10**6 + ";": "malformed or out-of-range number '999",
    ".global .u32 a = " + "(" * 257 + "»" + "(" * 10**6: "nests more than 256 levels deep",
    ".entry k(.global .u32 »a) {}": "the parameter 'a' must be in '.param' or '.reg'",
    ".entry k() ».maxntid 32, 0 {}": "the extents of '.maxntid' must be positive",
    ".entry k() {\nret;»": "expected the '}' of the function on line 4, found the end of the PTX",
}
STATEMENTS = {
    "@p »frobnicate.u32 a, b;": "unknown instruction 'frobnicate.u32'",
    "»cp.asnyc.wait_all;": "unknown instruction 'cp.asnyc.wait_all': PTX has no modifier '.asnyc'",
    "mov.u32 a, 1\n»ret;": "expected ';', found 'ret'",
    "ld.u32 a, [b»;": "expected ']', found ';'",
    "mov.b64 a, {»{b}};": "expected an operand, found '{'",
    ".reg .b32 %r<»4000000000>;": "is 4000000000; expected an integer up to 16777216",
    "{" * 256 + "»" + "{" * 10**6: "nests more than 256 levels deep",
    ".loc 1 »-2 3": "expected an integer for the line, found '-'",
}
cases = FILES | {HEADER + text: message for text, message in DIRECTIVES.items()}
cases |= {f"{HEADER}.entry k() {{\n{text}\n}}": message for text, message in STATEMENTS.items()}

directory = Path(sys.argv[1])
directory.mkdir()
expected = {}
for index, (text, message) in enumerate(cases.items()):
    path = directory / f"case{index}.ptx"
    path.write_text(text.replace("»", ""))
    lines = text.partition("»")[0].split("\n")
    expected[str(path)] = (f"{path}:{len(lines)}:{len(lines[-1]) + 1}: error: ", message)

result = subprocess.run(["gpusafe", "check", *expected], capture_output=True, errors="replace")
assert result.returncode == 2, f"exit status {result.returncode}: {result.stderr[-1000:]}"
errors = [line for line in result.stderr.split("\n") if ": error: " in line]
for (prefix, message), error in zip(expected.values(), errors, strict=True):
    assert error.startswith(prefix) and message in error, f"expected {prefix}{message}; got {error}"
