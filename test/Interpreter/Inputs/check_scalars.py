"""Checks scalar operations on boundary values against LLVM's constant folder.

Each case is written twice: on constants, which `opt` folds, and on values that the kernel loads.
Where LLVM gives poison, the interpreter must report a fault at that case's store or division.

Usage: check_scalars.py DIRECTORY
"""

import itertools
import re
import struct
import subprocess
import sys
from pathlib import Path

import numpy as np
from Interpreter.Inputs.launcher import launch_kernel

FLOATS = {"half": 16, "bfloat": 16, "float": 32, "double": 64}
_REALS = [0.0, -0.0, 1.0, -1.5, 2.5, 0.1, 1 / 3, 6e-8, 1e-40, 65504.0, 3e9, 3e38, np.inf, np.nan]


def get_bit_width(type):
    return FLOATS.get(type) or int(type[1:])


def get_boundary_values(type):
    bits = get_bit_width(type)
    if type == "bfloat":
        return [struct.unpack("I", struct.pack("f", x))[0] >> 16 for x in _REALS]
    if type in FLOATS:
        with np.errstate(over="ignore"):
            return np.array(_REALS).astype(f"f{bits // 8}").view(f"u{bits // 8}").tolist()
    sign_bit = 1 << bits - 1
    numbers = (0, 1, 3, bits - 1, bits, sign_bit - 1, sign_bit, -1, -6, 0x123456789ABCDEF1)
    return sorted({number % (1 << bits) for number in numbers})


def generate_operations():
    """Yields the result type, the operand types, and LLVM IR with `{0}` for the first operand."""

    def create_call(name, result, *types, extra=""):
        operands = ", ".join(f"{type} {{{i}}}" for i, type in enumerate(types))
        return result, types, f"call {result} @llvm.{name}({operands}{extra})"

    for t in ("i1", "i8", "i33", "i64", "i128"):
        for name in [
            "add",
            "sub",
            "mul",
            "and",
            "or",
            "xor",
            "shl",
            "lshr",
            "ashr",
            "udiv",
            "sdiv",
            "urem",
            "srem",
        ]:
            if (t, name) not in (("i1", "sdiv"), ("i1", "srem")):  # LLVM defines their overflow.
                yield t, (t, t), f"{name} {t} {{0}}, {{1}}"
        for predicate in ["eq", "ne", "ult", "ule", "ugt", "uge", "slt", "sle", "sgt", "sge"]:
            yield "i1", (t, t), f"icmp {predicate} {t} {{0}}, {{1}}"
        for name in ["umin", "umax", "smin", "smax"]:
            yield create_call(name, t, t, t)
    for t in ("i16", "i64"):
        for name in ["uadd.sat", "usub.sat", "sadd.sat", "ssub.sat"]:
            yield create_call(name, t, t, t)
        yield from (create_call(name, t, t) for name in ("ctpop", "bswap", "bitreverse"))
        yield from (create_call(name, t, t, t, t) for name in ("fshl", "fshr"))
        for name, flag in itertools.product(("abs", "ctlz", "cttz"), ("true", "false")):
            yield create_call(name, t, t, extra=f", i1 {flag}")
        yield from (create_call(name, "i8", t, t) for name in ("scmp", "ucmp"))
        yield from (("i128", (t,), f"{name} {t} {{0}} to i128") for name in ("zext", "sext"))
        yield "i9", (t,), f"trunc {t} {{0}} to i9"
    for t in FLOATS:
        for name in ["fadd", "fsub", "fmul", "fdiv", "frem"]:
            yield t, (t, t), f"{name} {t} {{0}}, {{1}}"
        for predicate in ["oeq", "ogt", "ole", "one", "ord", "ueq", "ult", "uge", "une", "uno"]:
            yield "i1", (t, t), f"fcmp {predicate} {t} {{0}}, {{1}}"
        for name in ["minimumnum", "maximumnum", "minimum", "maximum", "copysign"]:
            yield create_call(name, t, t, t)
        if t != "bfloat":  # LLVM does not fold these for it.
            yield from (
                create_call(f, t, t)
                for f in ["fabs", "floor", "ceil", "trunc", "round", "roundeven"]
            )
        for sign, integer in itertools.product("su", ("i8", "i32", "i64")):
            yield integer, (t,), f"fpto{sign}i {t} {{0}} to {integer}"
            yield t, (integer,), f"{sign}itofp {integer} {{0}} to {t}"
            yield create_call(f"fpto{sign}i.sat", integer, t)
        if t != "double":
            yield "double", (t,), f"fpext {t} {{0}} to double"
            yield t, ("double",), f"fptrunc double {{0}} to {t}"
    yield from (create_call("fma", t, t, t, t) for t in ("half", "float"))


def generate_cases():
    rng = np.random.default_rng(0)
    for result, types, text in generate_operations():
        rows = list(itertools.product(*map(get_boundary_values, types)))
        for row in rng.permutation(len(rows))[:24]:
            yield result, types, text, rows[row]


def generate_kernel(all_cases, opaque):
    """If `opaque`, each operand depends on the kernel's argument (0), so that it cannot fold."""
    lines = ["define ptx_kernel void @k(ptr %out, i128 %zero) {"]
    lines += [f"%z{n} = trunc i128 %zero to i{n}" for n in (1, 8, 16, 32, 33, 64)]
    lines.append("%z128 = or i128 %zero, 0")
    for n, (result, types, text, row) in enumerate(all_cases):
        for i, (type, bits) in enumerate(zip(types, row, strict=True)):
            size = get_bit_width(type)
            lines.append(f"%b{n}.{i} = xor i{size} {bits}, {f'%z{size}' if opaque else 0}")
            lines.append(f"%x{n}.{i} = bitcast i{size} %b{n}.{i} to {type}")
        lines.append(f"%r{n} = " + text.format(*(f"%x{n}.{i}" for i in range(len(row)))))
        if result in FLOATS:  # NaN payloads are not compared.
            lines.append(f"%nan{n} = fcmp uno {result} %r{n}, %r{n}")
            lines.append(f"%v{n} = select i1 %nan{n}, {result} 4.25, {result} %r{n}")
        lines.append(f"%p{n} = getelementptr i128, ptr %out, i64 {n}")
        lines.append(f"store {result} %{'v' if result in FLOATS else 'r'}{n}, ptr %p{n}")
    return "\n".join([*lines, "ret void", "}"])


def run_cases(path, text, case_count):
    """Returns the results of the kernel `text`, and the indices of the cases with a report."""
    path.write_text(text)
    launch = launch_kernel(path, "--grid=1", "--block=1", np.zeros((case_count, 2), np.uint64), 0)
    assert launch.exit_status < 2, launch.output
    lines = text.splitlines()
    line_numbers = re.findall(r":(\d+):\d+: error:", launch.output)
    faults = {int(re.search(r"%[rp](\d+)", lines[int(line) - 1])[1]) for line in line_numbers}
    return launch.arrays[0], faults


def main(directory):
    directory.mkdir(parents=True, exist_ok=True)
    all_cases = list(generate_cases())
    folded = subprocess.run(
        ["opt", "-S", "-passes=instsimplify"],
        input=generate_kernel(all_cases, opaque=False),
        capture_output=True,
        text=True,
        check=True,
    ).stdout
    unfolded = re.findall(r"%r\d+ = .*", folded)
    assert not unfolded, f"LLVM did not fold {unfolded[:5]}"
    expected, poison = run_cases(directory / "folded.ll", folded, len(all_cases))
    opaque_kernel = generate_kernel(all_cases, opaque=True)
    results, faults = run_cases(directory / "opaque.ll", opaque_kernel, len(all_cases))
    assert poison, "no case is poison"
    mismatches = [
        (all_cases[n][2:], results[n], expected[n], n in faults)
        for n in range(len(all_cases))
        if (n in faults) != (n in poison) or (n not in poison and any(results[n] != expected[n]))
    ]
    assert not mismatches, f"{len(mismatches)} of {len(all_cases)}:\n" + "\n".join(
        map(str, mismatches[:20])
    )


if __name__ == "__main__":
    main(Path(sys.argv[1]))
