"""The checks, the packing and the choice of variant, none of which needs a driver."""

import random
import re
import struct

import ml_dtypes
import numpy as np
import pytest
from manifests import (
    create_kernel,
    create_manifest,
    describe_memref,
    describe_scalar,
    describe_variant,
)
from mock_cuda import DLPackArray, InterfaceArray, UnversionedDLPackArray

import gpusafe
from gpusafe.runtime import ArgumentError, DeviceArray, Module

MATRIX = describe_memref(shape=[None, None])
STRIDED = describe_memref(shape=[None] * 2, strides=[None] * 2, offset=None, identity_layout=False)
ROWS = {**STRIDED, "strides": [None, 1]}
VECTORS = describe_memref(element_type="vector<4xf32>", element_bytes=16)


def pack_argument(parameter, argument):
    return create_kernel(parameter).plan(argument, grid=1).parameters


def unpack_words(parameters):
    return [int.from_bytes(parameter, "little", signed=True) for parameter in parameters]


@pytest.mark.parametrize(
    ("parameter", "array", "expected"),
    [
        (MATRIX, DeviceArray(64, [3, 5]), [64, 64, 0, 3, 5, 5, 1]),
        (MATRIX, DeviceArray(64, [3, 1], strides=[1, 9]), [64, 64, 0, 3, 1, 1, 1]),
        (MATRIX, DeviceArray(0, [4, 0], strides=[1, 1]), [0, 0, 0, 4, 0, 0, 1]),
        (MATRIX, DeviceArray(64, [2**33, 2]), [64, 64, 0, 2**33, 2, 2, 1]),
        (STRIDED, DeviceArray(64, [3, 5]), [64, 64, 0, 3, 5, 5, 1]),
        (STRIDED, DeviceArray(64, [3, 5], strides=[-1, 0]), [64, 64, 0, 3, 5, -1, 0]),
        ({**ROWS, "offset": 3}, DeviceArray(64, [3, 5], strides=[8, 1]), [52, 52, 3, 3, 5, 8, 1]),
        (describe_memref(shape=[]), DeviceArray(64, []), [64, 64, 0]),
        (describe_memref(shape=[8], convention="bare"), DeviceArray(64, [8]), [64]),
        (VECTORS, DeviceArray(64, [3, 4], strides=[4, 1]), [64, 64, 0, 3, 1]),
        ({"name": "x", "kind": "pointer"}, DeviceArray(64, [3], "int8"), [64]),
        ({"name": "x", "kind": "pointer"}, None, [0]),
        ({"name": "x", "kind": "pointer"}, 4096, [4096]),
    ],
)
def test_descriptor(parameter, array, expected):
    assert unpack_words(pack_argument(parameter, array)) == expected


def test_narrow_index():
    parameters = pack_argument(describe_memref(index_bytes=4), DeviceArray(64, [7]))
    assert list(map(len, parameters)) == [8, 8, 4, 4, 4]


@pytest.mark.parametrize("wrapper", [InterfaceArray, DLPackArray, UnversionedDLPackArray])
def test_protocols_give_strides_in_elements(wrapper):
    view = np.zeros((6, 8), np.float32)[1::2, ::-2].T
    address = view.ctypes.data
    assert unpack_words(pack_argument(STRIDED, wrapper(view))) == [address] * 2 + [0, 4, 3, -2, 16]


@pytest.mark.parametrize(
    ("element_type", "dtype"),
    [
        ("i1", np.bool_),
        ("i8", np.uint8),
        ("si16", np.int16),
        ("index", np.int64),
        ("f16", np.float16),
        ("complex<f32>", np.complex64),
        ("bf16", ml_dtypes.bfloat16),
        ("f8E4M3FN", ml_dtypes.float8_e4m3fn),
    ],
)
def test_element_types(element_type, dtype):
    array = np.zeros(4, dtype)
    parameter = describe_memref(element_type=element_type, element_bytes=array.itemsize)
    for wrapper in [InterfaceArray] + [DLPackArray] * (array.dtype.kind != "V"):
        assert unpack_words(pack_argument(parameter, wrapper(array)))[3] == 4
        with pytest.raises(ArgumentError, match=f"has the dtype {array.dtype}; expected float32"):
            pack_argument(describe_memref(), wrapper(array))


@pytest.mark.parametrize(
    ("type_name", "value", "expected"),
    [
        ("i1", True, "01"),
        ("i1", np.False_, "00"),
        ("i8", 255, "ff"),
        ("i16", np.int64(-2), "feff"),
        ("i24", -1, "ffffff00"),
        ("ui32", 2**32 - 1, "ffffffff"),
        ("index", 2**64 - 2, "feffffffffffffff"),
        ("i128", -(2**127), "00" * 15 + "80"),
        ("f16", 65519.0, "ff7b"),
        ("f32", 3, "00004040"),
        ("f32", float("-inf"), "000080ff"),
        ("f64", np.float32(0.5), "000000000000e03f"),
        ("bf16", 1 + 2**-8, "803f"),
        ("bf16", 1 + 2**-8 + 2**-40, "813f"),
        ("bf16", 3 * 2.0**-134, "0200"),
        ("bf16", -1e-60, "0080"),
        ("bf16", float("nan"), "c07f"),
        ("f8E5M2", b"\x3c", "3c"),
    ],
)
def test_scalars(type_name, value, expected):
    parameter = describe_scalar(type_name, len(expected) // 2)
    assert pack_argument(parameter, value) == (bytes.fromhex(expected),)


READ_ONLY = np.frombuffer(bytes(16), np.float32)
FLOATS = np.zeros(4, np.float32)


@pytest.mark.parametrize(
    ("parameter", "argument", "message"),
    [
        (MATRIX, DeviceArray(64, [3, 5], "float64"), "has the dtype float64; expected float32"),
        (MATRIX, DeviceArray(64, [3]), "has rank 1; expected rank 2"),
        (MATRIX, DeviceArray(64, [3, 5], strides=[1, 3]), "strides [1, 3], in elements; expected"),
        (ROWS, DeviceArray(64, [3, 5], strides=[10, 2]), "expected [?, 1]"),
        ({**ROWS, "strides": [8, 1]}, DeviceArray(64, [3, 5]), "expected [8, 1]"),
        (describe_memref(shape=[None, 8]), DeviceArray(64, [3, 5]), "[3, 5]; expected [?, 8]"),
        (MATRIX, DeviceArray(66, [3, 5]), "0x42; expected a multiple of 4"),
        (MATRIX, DeviceArray(0, [3, 5]), "its address is null"),
        ({**MATRIX, "index_bytes": 4}, DeviceArray(64, [2**16, 2**16]), "`index` has 32 bits"),
        (VECTORS, DeviceArray(64, [3, 2]), "last dimension of 2; expected 4"),
        (VECTORS, DeviceArray(72, [3, 4]), "expected a multiple of 16"),
        (describe_memref(), FLOATS, "is in host memory"),
        (describe_memref(), [1.0], "has the type list; expected a CUDA array"),
        (describe_memref(), InterfaceArray(FLOATS, mask=1), "masked"),
        (describe_memref(), InterfaceArray(FLOATS, typestr=">f4"), "big-endian"),
        (describe_memref(), InterfaceArray(FLOATS, strides=(6,)), "expected multiples of 4"),
        (describe_memref(), InterfaceArray(FLOATS, shape=None), "invalid __cuda_array_interface__"),
        (describe_memref(), UnversionedDLPackArray(READ_ONLY), "cannot be exported"),
        (describe_memref(written=True), InterfaceArray(READ_ONLY), "but is read-only"),
        (describe_memref(written=True), DLPackArray(READ_ONLY), "but is read-only"),
        (describe_scalar("i32", 4), 2**32, "is 4294967296; expected -2147483648 to 4294967295"),
        (describe_scalar("ui8", 1), -1, "expected 0 to 255"),
        (describe_scalar("si8", 1), 128, "expected -128 to 127"),
        (describe_scalar("i1", 1), 2, "for i1"),
        (describe_scalar("i32", 4), 1.0, "has the type float; expected an integer"),
        (describe_scalar("f32", 4), np.zeros(()), "is an array; expected a number"),
        (describe_scalar("f32", 4), "1", "has the type str"),
        (describe_scalar("f16", 2), 65520.0, "overflows f16"),
        (describe_scalar("bf16", 2), 3.4e38, "overflows bf16"),
        (describe_scalar("vector<2xi32>", 8, "opaque"), bytes(4), "has 4 bytes; expected 8"),
        (describe_scalar("memref<*xf32>", 16, "opaque"), bytes(16), "not ranked and strided"),
        ({"name": "x", "kind": "pointer"}, -1, "expected an address"),
    ],
)
def test_rejected_argument(parameter, argument, message):
    with pytest.raises(ArgumentError, match=rf"^k: argument 0 \('x'\) .*{re.escape(message)}"):
        pack_argument(parameter, argument)


def test_read_only_array_is_an_input():
    assert pack_argument(describe_memref(written=False), InterfaceArray(READ_ONLY))


@pytest.mark.parametrize(
    ("declarations", "options", "message"),
    [
        ({}, {"grid": -1}, "`grid` is -1"),
        ({}, {"grid": 2**31}, "`grid` is 2147483648"),
        ({}, {"grid": (1, 65536)}, "`grid` is (1, 65536)"),
        ({}, {"grid": 1.0}, "`grid` is 1.0; expected 1 to 3 integers"),
        ({}, {"grid": ()}, "expected 1 to 3 integers"),
        ({}, {"grid": [1] * 4}, "expected 1 to 3 integers"),
        ({"grid_size": [2, 1, 1]}, {"grid": 3}, "`grid` is 3, but the kernel declares (2, 1, 1)"),
        ({}, {"grid": 1, "block": 64}, "`block` is 64, but the kernel declares (32, 1, 1)"),
        ({"block_size": None}, {"grid": 1}, "`block` is required"),
        ({"block_size": None}, {"grid": 1, "block": 0}, "`block` is 0"),
        ({"block_size": None, "max_threads": 64}, {"grid": 1, "block": [9, 8]}, "72 threads"),
    ],
)
def test_rejected_launch(declarations, options, message):
    with pytest.raises(ArgumentError, match=re.escape(message)):
        create_kernel(**declarations).plan(**options)


def test_argument_count():
    kernel = create_kernel(describe_memref("a"), describe_memref("out"))
    with pytest.raises(TypeError, match=r"expected 2 arguments \('a', 'out'\).*missing 'out'"):
        kernel.plan(None, grid=1)
    with pytest.raises(TypeError, match="but got 3$"):
        kernel.plan(None, None, None, grid=1)


def test_first_applicable_variant():
    is_aligned = ["eq", ["rem", ["address", 0], 16], 0]
    variants = [
        describe_variant("both", [is_aligned, ["le", 8, ["size", 0, 0]]], [1, ["grid", 0], 1]),
        describe_variant("aligned", [is_aligned], extra_values=[2**32 + 5], extra_type="i32"),
    ]
    kernel = create_kernel(describe_memref(), variants=variants)
    plan = kernel.plan(DeviceArray(64, [8]), grid=7)
    assert (plan.entry, plan.grid, plan.block) == ("both", (1, 7, 1), (64, 1, 1))
    plan = kernel.plan(DeviceArray(64, [7]), grid=7)
    assert (plan.entry, plan.parameters[5:]) == ("aligned", (struct.pack("i", 5),))
    plan = kernel.plan(DeviceArray(68, [8]), grid=(7, 2))
    assert (plan.entry, plan.grid, plan.block) == ("k", (7, 2, 1), (32, 1, 1))
    assert kernel.plan(DeviceArray(64, [8]), grid=65536).entry == "aligned"
    assert kernel.plan(DeviceArray(64, [8]), grid=0).entry == "k"
    assert kernel.original.plan(DeviceArray(64, [8]), grid=7).entry == "k"


OPERATORS = {
    "add": lambda x, y: x + y,
    "sub": lambda x, y: x - y,
    "mul": lambda x, y: x * y,
    "div": lambda x, y: x // max(y, 1),
    "rem": lambda x, y: x % max(y, 1),
    "shl": lambda x, y: x << y % 64,
    "shr": lambda x, y: x >> y % 64,
    "and": lambda x, y: x & y,
    "or": lambda x, y: x | y,
    "xor": lambda x, y: x ^ y,
    "min": min,
    "max": max,
    "eq": lambda x, y: int(x == y),
    "le": lambda x, y: int(x <= y),
}
BOUNDARY_VALUES = [0, 1, 2, 63, 64, 65, 2**31, 2**32 - 1, 2**63 - 1, 2**63, 2**64 - 1]


def generate_expression(rng, inputs, depth):
    """Returns an expression and its value."""
    if not depth or rng.random() < 0.1:
        return rng.choice([rng.choice(inputs), (rng.choice(BOUNDARY_VALUES),) * 2])
    left, x = generate_expression(rng, inputs, depth - 1)
    if rng.random() < 0.1:
        return ["bit_width", left], x.bit_length()
    (right, y), name = generate_expression(rng, inputs, depth - 1), rng.choice(list(OPERATORS))
    return [name, left, right], OPERATORS[name](x, y) % 2**64


@pytest.mark.parametrize("seed", range(20))
def test_random_expressions(seed):
    rng = random.Random(seed)
    long, grid = rng.choice(BOUNDARY_VALUES), rng.choice([1, 64, 2**31 - 1])
    inputs = [
        (["address", 0], 2**63),
        (["size", 0, 1], 2**40),
        (["stride", 0, 0], 2**64 - 3),
        (["value", 1], long),
        (["value", 2], 2**64 - 56),
        (["value", 3], 2**64 - 1),
        (["grid", 0], grid),
        (["block", 0], 32),
    ]
    cases = [generate_expression(rng, inputs, 3) for _ in range(60)]
    expressions, expected = zip(*cases, strict=True)
    # The first variant computes subexpressions that the second must not rely on.
    variants = [
        describe_variant("never", [*expressions[:10], 0], extra_values=expressions[5:20]),
        describe_variant("always", extra_values=expressions),
    ]
    scalars = describe_scalar("i64", 8), describe_scalar("i8", 1), describe_scalar("i1", 1)
    kernel = create_kernel(STRIDED, *scalars, variants=variants)
    array = DeviceArray(2**63, [2, 2**40], strides=[-3, 1])
    parameters = kernel.plan(array, long, 200, True, grid=grid).parameters[10:]
    assert struct.unpack("60Q", b"".join(parameters)) == expected


def test_names_are_only_text():
    name = 'x"\n{y} \\'
    kernel = create_kernel(describe_memref(name), variants=[describe_variant(name)])
    assert kernel.plan(DeviceArray(64, [1]), grid=1).entry == name
    with pytest.raises(ArgumentError, match=re.escape(repr(name))):
        kernel.plan(None, grid=1)


def create_conditional_manifest(condition):
    return create_manifest(describe_memref(), variants=[describe_variant("fast", [condition])])


@pytest.mark.parametrize(
    ("manifest", "message"),
    [
        ([], "expected a dict"),
        ({**create_manifest(), "version": 2}, "its version is 2"),
        ({**create_manifest(), "target": "gfx942"}, "expected an NVIDIA chip"),
        (create_manifest({"name": "x"}), "the key 'kind' is missing"),
        (create_manifest(describe_memref(shape=["8"])), "a size is '8'"),
        (create_conditional_manifest("1"), "an expression is '1'"),
        (create_conditional_manifest(2**64), "a constant is"),
        (create_conditional_manifest(["pow", 1, 2]), "'pow' with 2 operands"),
        (create_conditional_manifest(["add", 1]), "'add' with 1 operands"),
        (create_conditional_manifest(["grid", 3]), "an axis is 3"),
        (create_conditional_manifest(["value", 0]), "'x' has no value"),
        (create_conditional_manifest(["size", 0, 1]), "a dimension is 1"),
    ],
)
def test_invalid_manifest(manifest, message):
    with pytest.raises(gpusafe.InputError, match=message):
        Module("", manifest)
