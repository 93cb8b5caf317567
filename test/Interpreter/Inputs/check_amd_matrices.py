"""Checks AMD's MFMA and WMMA intrinsics against NumPy.

Each case distributes random matrices over the lanes as the ISA guides prescribe, and compares the
lanes' results with the product. The layouts here map a matrix position to a lane and an element;
the interpreter's have the opposite direction. The cases for one chip and wave size form one kernel.

Usage: check_amd_matrices.py DIRECTORY
"""

import re
import sys
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from Interpreter.Inputs.launcher import run_kernel

random = np.random.default_rng(16)

# The exponent bits, mantissa bits and bias of each float format.
FLOAT_FORMATS = {
    "f64": (11, 52, 1023),
    "f32": (8, 23, 127),
    "xf32": (8, 23, 127),
    "f16": (5, 10, 15),
    "bf16": (8, 7, 127),
    "fp8": (4, 3, 7),
    "bf8": (5, 2, 15),
    "fp8z": (4, 3, 8),
    "bf8z": (5, 2, 16),
    "fp6": (2, 3, 1),
    "bf6": (3, 2, 3),
    "fp4": (2, 1, 1),
}
LLVM_TYPE_BITS = {
    "double": 64,
    "float": 32,
    "half": 16,
    "bfloat": 16,
    "i64": 64,
    "i32": 32,
    "i16": 16,
}
ROW_BYTES = 128


def get_bit_width(name):
    return 1 + sum(FLOAT_FORMATS[name][:2]) if name in FLOAT_FORMATS else int(name[1:])


def encode_value(value, name):
    """Returns the bits of `value`, which the format `name` must represent as a normal number."""
    if name not in FLOAT_FORMATS:
        return int(value) % (1 << get_bit_width(name))
    if value == 0:
        return 0
    exponent_bits, mantissa_bits, bias = FLOAT_FORMATS[name]
    fraction, exponent = np.frexp(abs(float(value)))
    mantissa = int((2 * fraction - 1) * 2**mantissa_bits)
    sign = int(value < 0) << exponent_bits
    return (sign | int(exponent) - 1 + bias) << mantissa_bits | mantissa


def pack_fragments(matrices, name, locate):
    """Returns the bytes of each lane. `locate(block, row, column)` lists (lane, element) pairs."""
    words = [0] * 64
    for position, value in np.ndenumerate(matrices):
        for lane, element in locate(*position):
            words[lane] |= encode_value(value, name) << element * get_bit_width(name)
    return np.array([list(word.to_bytes(ROW_BYTES, "little")) for word in words], np.uint8)


def get_vector_type(element, num_bits):
    count = max(num_bits // LLVM_TYPE_BITS[element], 1)
    return element if count == 1 else f"<{count} x {element}>"


def generate_matrices(shape, name):
    low = 0 if name.startswith("u") else -3
    high = 2 ** get_bit_width(name) if name.startswith("u") else 4
    return random.integers(low, high, shape).astype(np.float64)


@dataclass
class Case:
    call: str  # The call, whose `{0}` to `{4}` are typed operands.
    operands: list  # Pairs of an LLVM type and the lanes' bytes. The third is C.
    expected: np.ndarray


def parse_name(name):
    """Returns the result format, M, K and the input formats of "f32.16x16x32.fp8.bf8"."""
    result, size, depth, inputs = re.fullmatch(r"(\w+)\.(\d+)x\d+x(\d+)\.?(.+)", name).groups()
    inputs = inputs.removesuffix(".1k").split(".")
    return result, int(size), int(depth), inputs[0], inputs[-1]


def locate_mfma_input(size, depth, num_blocks, bits):
    lane_groups = 64 // (size * num_blocks)
    run = min(depth // lane_groups, 16 if bits == 8 else 32)

    def locate(block, row, k):
        lane = row + size * (block + num_blocks * (k // run % lane_groups))
        return [(lane, k % run + run * (k // run // lane_groups))]

    return locate


def locate_mfma_result(size, is_double):
    def locate(block, i, j):
        if is_double:
            return [(16 * (i % 4) + 4 * block + j, i // 4)]
        if size == 4:
            return [(4 * block + j, i)]
        if size == 16:
            return [(16 * (i // 4) + j, 4 * block + i % 4)]
        return [(32 * (i // 4 % 2) + j, 16 * block + 4 * (i // 8) + i % 4)]

    return locate


def get_result_type(name, num_bits):
    elements = {"f64": "double", "f32": "float", "f16": "half", "bf16": "i16", "i32": "i32"}
    return get_vector_type(elements[name], num_bits)


def generate_sparse_matrix(values):
    """Returns the 2-bit indices of the stored `values`, and the expanded matrices."""
    indices = np.zeros(values.shape, np.int64)
    dense = np.zeros((*values.shape[:2], 2 * values.shape[2]))
    for block, row, group in np.ndindex(*values.shape[:2], values.shape[2] // 2):
        pair = slice(2 * group, 2 * group + 2)
        indices[block, row, pair] = np.sort(random.choice(4, 2, replace=False))
        dense[block, row, 4 * group + indices[block, row, pair]] = values[block, row, pair]
    return indices, dense


def create_mfma_case(name, element, num_blocks=1, cbsz=0, abid=0, blgp=0, is_sparse=False):
    """`element` is the LLVM element type of A and B. The chip is gfx942 or has no 8-bit floats."""
    c_format, size, depth, *formats = parse_name(name)
    a_format, b_format = (f + "z" if f in ("fp8", "bf8") else f for f in formats)
    bits = get_bit_width(a_format)
    a = generate_matrices((num_blocks, size, depth // (1 + is_sparse)), a_format)
    b = generate_matrices((num_blocks, size, depth), b_format)
    c = generate_matrices((num_blocks, size, size), c_format)
    locate_a = locate_mfma_input(size, a.shape[2], num_blocks, bits)
    locate_b = locate_mfma_input(size, depth, num_blocks, bits)
    locate_c = locate_mfma_result(size, c_format == "f64")
    operands = [
        (get_vector_type(element, a.size * bits // 64), pack_fragments(a, a_format, locate_a)),
        (get_vector_type(element, b.size * bits // 64), pack_fragments(b, b_format, locate_b)),
        (
            get_result_type(c_format, c.size * get_bit_width(c_format) // 64),
            pack_fragments(c, c_format, locate_c),
        ),
    ]
    if is_sparse:
        indices, a = generate_sparse_matrix(a)
        packed = pack_fragments(indices, "u2", locate_a)
        operands.append(("i32", np.roll(packed, abid * indices.size // 256, axis=1)))
        call = f"smfmac.{name}({{0}}, {{1}}, {{2}}, {{3}}, i32 0, i32 {abid})"
    else:
        call = f"mfma.{name}({{0}}, {{1}}, {{2}}, i32 {cbsz}, i32 {abid}, i32 {blgp})"
        a = a[[block >> cbsz << cbsz | abid for block in range(num_blocks)]]
    if c_format == "f64":
        a, b, c = (-m if blgp >> i & 1 else m for i, m in enumerate((a, b, c)))
    elif blgp:
        # With four blocks, each is one group of 16 lanes.
        permutations = [[0, 1, 0, 1], [2, 3, 2, 3], [1, 2, 3, 0], *([i] * 4 for i in range(4))]
        b = b[permutations[blgp - 1]]
    return Case(call, operands, pack_fragments(a @ b.mT + c, c_format, locate_c))


def create_scaled_mfma_case(size, a_format, b_format):
    depth = 2048 // size
    locate_c = locate_mfma_result(size, False)
    inputs, scales, scaled = [], [], []
    for name in (a_format, b_format):
        bits = get_bit_width(name)
        values = generate_matrices((1, size, depth), name)
        exponents = random.integers(125, 130, (1, size, depth // 32))
        packed = pack_fragments(values, name, locate_mfma_input(size, depth, 1, bits))
        inputs.append((f"<{bits} x i32>", packed))
        scales.append(("i32", pack_fragments(exponents, "u8", lambda _, i, n: [(i + size * n, 2)])))
        scaled.append(values * np.repeat(2.0 ** (exponents - 127), 32, axis=2))
    c = generate_matrices((1, size, size), "f32")
    cbsz, blgp = (["fp8", "bf8", "fp6", "bf6", "fp4"].index(f) for f in (a_format, b_format))
    return Case(
        f"mfma.scale.f32.{size}x{size}x{depth}.f8f6f4"
        f"({{0}}, {{1}}, {{2}}, i32 {cbsz}, i32 {blgp}, i32 2, {{3}}, i32 2, {{4}})",
        [*inputs, (f"<{c.size // 64} x float>", pack_fragments(c, "f32", locate_c)), *scales],
        pack_fragments(scaled[0] @ scaled[1].mT + c, "f32", locate_c),
    )


def locate_wmma_input(generation, wave, depth, bits):
    def locate(_, row, k):
        if generation == 11:
            return [(lane, k) for lane in range(row, wave, 16)]
        run = depth // (4 if bits == 16 else 2)
        element = k % run + run * (k // (2 * run))
        count = max(16 * depth // wave, 32 // bits)
        return [(row + 16 * (k // run % 2) + 32 * (element // count), element % count)]

    return locate


def locate_wmma_result(generation, wave, bits, opsel):
    def locate(_, i, j):
        if generation == 11:
            return [((16 * i + j) % wave, i // (wave // 16) * (32 // bits) + opsel)]
        count = 256 // wave
        return [(j + 16 * (i // 8) + 32 * (i % 8 // count), i % count)]

    return locate


def create_wmma_case(generation, wave, name, opsel=0, is_sparse=False):
    c_format, _, depth, a_format, b_format = parse_name(name)
    is_integer = a_format.startswith("iu")
    if is_integer:
        a_format, b_format = "i" + a_format[2:], a_format[1:]
    bits, c_bits = get_bit_width(a_format), get_bit_width(c_format)
    element = {"f16": "half", "bf16": "i16"}.get(a_format, "i32")
    a = generate_matrices((1, 16, depth // (1 + is_sparse)), a_format)
    b = generate_matrices((1, 16, depth), b_format)
    c = generate_matrices((1, 16, 16), c_format)
    operands = []
    for values, value_format in ((a, a_format), (b, b_format)):
        count = 16 if generation == 11 else values.size // wave
        locate = locate_wmma_input(generation, wave, values.shape[2], bits)
        packed = pack_fragments(values, value_format, locate)
        operands.append((get_vector_type(element, count * bits), packed))
    locate_c = locate_wmma_result(generation, wave, c_bits, opsel)
    c_type = get_result_type(c_format, 256 // wave * (32 if generation == 11 else c_bits))
    operands.append((c_type, pack_fragments(c, c_format, locate_c)))
    arguments = "i1 1, {0}, i1 0, {1}, {2}" if is_integer else "{0}, {1}, {2}"
    if is_sparse:
        indices, a = generate_sparse_matrix(a)
        locate_a = locate_wmma_input(generation, wave, depth // 2, bits)
        operands.append(("i32", pack_fragments(indices, "u2", locate_a)))
        arguments += ", {3}"
    if is_integer or (c_bits == 16 and not is_sparse):
        arguments += f", i1 {opsel}"
    call = f"{'swmmac' if is_sparse else 'wmma'}.{name}({arguments})"
    return Case(call, operands, pack_fragments(a @ b.mT + c, c_format, locate_c))


def check_cases(directory, chip, wave, cases):
    lines = [
        "define amdgpu_kernel void @kernel(ptr %in, ptr %out) {",
        "%lane = call i32 @llvm.amdgcn.workitem.id.x()",
    ]
    rows = []
    row_type = f"[64 x [{ROW_BYTES} x i8]]"
    for index, case in enumerate(cases):
        arguments = []
        for operand_type, data in case.operands:
            i = len(rows)
            rows.append(data)
            lines.append(f"%p{i} = getelementptr {row_type}, ptr %in, i32 {i}, i32 %lane")
            lines.append(f"%v{i} = load {operand_type}, ptr %p{i}, align 8")
            arguments.append(f"{operand_type} %v{i}")
        result_type = case.operands[2][0]
        lines += [
            f"%d{index} = call {result_type} @llvm.amdgcn.{case.call.format(*arguments)}",
            f"%q{index} = getelementptr {row_type}, ptr %out, i32 {index}, i32 %lane",
            f"store {result_type} %d{index}, ptr %q{index}, align 8",
        ]
    path = directory / f"{chip}-wave{wave}.ll"
    path.write_text("\n".join([*lines, "ret void", "}", ""]))
    output = np.zeros((len(cases), 64, ROW_BYTES), np.uint8)
    options = ["--target", chip, "--grid", 1, "--block", wave]
    _, output = run_kernel(path, *options, np.array(rows), output)
    failures = [
        c.call for c, actual in zip(cases, output, strict=True) if (actual != c.expected).any()
    ]
    assert not failures, f"{path}: wrong results of {failures}"


def generate_mfma_cases():
    for suffix, element, depth in [
        ("f32", "float", 1),
        ("f16", "half", 4),
        ("bf16", "i16", 2),
        ("bf16.1k", "i16", 4),
        ("i8", "i32", 4),
    ]:
        result = "i32" if suffix == "i8" else "f32"
        for size, num_blocks in [(32, 2), (16, 4), (4, 16), (32, 1), (16, 1)]:
            k = depth * 64 // (size * num_blocks)
            yield create_mfma_case(f"{result}.{size}x{size}x{k}{suffix}", element, num_blocks)
    for name in [
        "i32.16x16x32.i8",
        "i32.32x32x16.i8",
        "f32.16x16x32.fp8.bf8",
        "f32.32x32x16.bf8.fp8",
    ]:
        yield create_mfma_case(name, "i64")
    yield create_mfma_case("f32.16x16x8.xf32", "float")
    yield create_mfma_case("f32.32x32x4.xf32", "float")
    yield create_mfma_case("f64.16x16x4f64", "double", blgp=1)
    yield create_mfma_case("f64.4x4x4f64", "double", 4, blgp=6)
    yield create_mfma_case("f32.4x4x4f16", "half", 16, cbsz=2, abid=3)
    for blgp in range(1, 8):
        yield create_mfma_case("f32.16x16x1f32", "float", 4, cbsz=1, abid=blgp % 2, blgp=blgp)
    yield create_mfma_case("f32.16x16x32.f16", "half", abid=3, is_sparse=True)
    yield create_mfma_case("f32.32x32x16.bf16", "i16", is_sparse=True)
    yield create_mfma_case("i32.16x16x64.i8", "i32", abid=1, is_sparse=True)
    yield create_mfma_case("f32.32x32x32.fp8.bf8", "i32", is_sparse=True)


def generate_gfx950_cases():
    yield create_mfma_case("f32.16x16x32.f16", "half")
    yield create_mfma_case("f32.32x32x16.bf16", "bfloat")
    yield create_mfma_case("i32.16x16x64.i8", "i32")
    yield create_mfma_case("i32.32x32x32.i8", "i32")
    yield create_scaled_mfma_case(16, "fp8", "fp4")
    yield create_scaled_mfma_case(32, "fp6", "bf8")
    yield create_scaled_mfma_case(32, "fp4", "bf6")


def generate_wmma_cases(generation, wave):
    types = [("f32", "f16"), ("f32", "bf16"), ("f16", "f16"), ("i32", "iu8"), ("i32", "iu4")]
    if generation == 12:
        types.append(("f32", "fp8.bf8"))
    for result, inputs in types:
        yield create_wmma_case(generation, wave, f"{result}.16x16x16.{inputs}")
        if generation == 12:
            yield create_wmma_case(12, wave, f"{result}.16x16x32.{inputs}", is_sparse=True)
    yield create_wmma_case(generation, wave, "bf16.16x16x16.bf16", opsel=int(generation == 11))
    if generation == 12:
        yield create_wmma_case(12, wave, "i32.16x16x32.iu4")
        yield create_wmma_case(12, wave, "i32.16x16x64.iu4", is_sparse=True)


def main():
    directory = Path(sys.argv[1])
    directory.mkdir(parents=True)
    check_cases(directory, "gfx942", 64, list(generate_mfma_cases()))
    check_cases(directory, "gfx950", 64, list(generate_gfx950_cases()))
    for generation in (11, 12):
        for wave in (32, 64):
            cases = list(generate_wmma_cases(generation, wave))
            check_cases(directory, f"gfx{generation}00", wave, cases)


if __name__ == "__main__":
    main()
