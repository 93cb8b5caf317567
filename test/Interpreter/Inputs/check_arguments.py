"""Checks how `gpusafe run` parses .npy files and numbers, and how it rejects invalid ones.

Usage: check_arguments.py DIRECTORY
"""

import io
import pickle
import sys
from pathlib import Path

import numpy as np
from Interpreter.Inputs.launcher import launch_kernel, run_kernel

DIRECTORY = Path(sys.argv[1])


def write_file(name, data):
    path = DIRECTORY / name
    path.write_bytes(data)
    return path


def serialize_array(array, save=np.lib.format.write_array, **options):
    stream = io.BytesIO()
    save(stream, array, **options)
    return stream.getvalue()


def write_kernel(parameters, body=""):
    """Writes a kernel, and returns the arguments of `gpusafe run` that select it."""
    text = f"func.func @k({parameters}) {{\n{body}\nreturn\n}}"
    return write_file("k.mlir", text.encode()), "--grid=1", "--block=1"


def expect_error(message, parameters, *arguments):
    result = launch_kernel(*write_kernel(parameters), *arguments)
    assert result.exit_status == 2 and message in result.output and not result.arrays, (
        message,
        result,
    )


def check_npy_formats():
    cube = np.arange(24).reshape(2, 3, 4)
    arrays = [
        cube.astype(code)
        for code in ["?", "i1", "u2", ">i2", "<i4", ">u8", "f2", ">f4", "f8", ">c8", "c16"]
    ]
    arrays += [np.asfortranarray(cube), np.asfortranarray(cube, ">f4"), cube.T, cube[:, ::2]]
    arrays += [np.array(7.5), np.zeros((0, 3)), np.zeros((3, 0), order="F"), np.ones(3, "V2")]
    for version in ((1, 0), (2, 0), (3, 0)):
        files = [
            write_file(f"{i}.npy", serialize_array(a, version=version))
            for i, a in enumerate(arrays)
        ]
        pointers = ", ".join(f"%p{i}: !llvm.ptr" for i in range(len(arrays)))
        for expected, actual in zip(
            arrays, run_kernel(*write_kernel(pointers), *files), strict=True
        ):
            assert actual.dtype == expected.dtype.newbyteorder("<"), (version, expected.dtype)
            assert np.array_equal(actual, expected), (version, expected, actual)


def check_element_order():
    body = """%x = affine.load %in[0, 1] : memref<2x3xi32>
              affine.store %x, %out[] : memref<i32>"""
    array = np.asfortranarray([[1, 258, 3], [4, 5, 6]], ">i4")
    copy = write_kernel("%in: memref<2x3xi32>, %out: memref<i32>", body)
    assert run_kernel(*copy, array, np.array(0, np.int32))[1] == 258


def check_numbers():
    cases = [
        ("i8", "-128", np.int8(-128)),
        ("i8", "255", np.uint8(255)),
        ("i32", "010", np.int32(10)),
        ("i32", "-0x10", np.int32(-16)),
        ("i1", "True", np.True_),
        ("i64", "18446744073709551615", np.uint64(2**64 - 1)),
        ("index", "-9223372036854775808", np.int64(-(2**63))),
        ("f16", "3", np.float16(3)),
        ("f32", "-1e-3", np.float32(-1e-3)),
        ("f32", "-0", np.float32(-0.0)),
        ("f64", "-inf", np.float64(-np.inf)),
        ("f64", "1e19", np.float64(1e19)),
        ("f64", "10000000000000000000", np.float64(1e19)),
        ("bf16", "1.5", np.uint16(0x3FC0)),
        ("f32", np.array(2.5, np.float32), np.float32(2.5)),
        ("i32", np.array(7), np.int32(7)),
    ]
    for type, argument, expected in cases:
        body = f"affine.store %x, %out[] : memref<{type}>"
        store = write_kernel(f"%x: {type}, %out: memref<{type}>", body)
        actual = run_kernel(*store, argument, np.zeros((), expected.dtype))[-1]
        assert actual.tobytes() == expected.tobytes(), (type, argument, actual)


def check_invalid_files():
    valid_file = serialize_array(np.arange(4, dtype=np.int32))
    for message, data in {
        "it is a .npz archive": serialize_array(np.arange(4), np.savez),
        "it holds Python objects": serialize_array(np.array([[1], [2, 3]], object)),
        "it holds strings": serialize_array(np.array(["a"])),
        "it holds records": serialize_array(np.zeros(2, [("x", "f4"), ("y", "i4")])),
        "its element type, '<M8[s]'": serialize_array(np.zeros(2, "M8[s]")),
        "it is not a .npy file": pickle.dumps([1, 2]),
        "it is empty": b"",
        "its header is truncated": valid_file[:20],
        "declares int32[4], of 16 bytes, but 15 follow": valid_file[:-1],
        "it has version 4": valid_file[:6] + b"\4" + valid_file[7:],
        "its header is malformed": valid_file.replace(b"(4,)", b"(x,)"),
    }.items():
        expect_error(message, "%p: !llvm.ptr", write_file("bad.npy", data))
    expect_error("cannot read 'absent.npy': No such file", "%p: !llvm.ptr", "absent.npy")
    expect_error("'1,5' is neither a number nor a .npy file", "%x: f32", "1,5")


def check_type_mismatches():
    floats, matrix = np.zeros((2, 3), np.float32), "%m: memref<?x3xf32>"
    expect_error("takes 2 arguments, but 1 was given", f"{matrix}, %n: i32", floats)
    expect_error("takes 1 argument, but 2 were given", matrix, floats, 1)
    expect_error(
        "argument 0 is float64[2, 3], but the kernel takes 'memref<?x3xf32>': the element types",
        matrix,
        floats.astype(float),
    )
    expect_error("element types differ", matrix, floats.astype(np.int32))
    expect_error("element types differ", "%m: memref<2xbf16>", np.zeros(2, np.float16))
    expect_error("expected the shape [?, 3]", matrix, floats.T)
    expect_error("expected the shape [?, 3]", matrix, floats.flatten())
    expect_error("expected the shape [?, 4]", "%m: memref<?xvector<4xf32>>", floats)
    expect_error("layout is not row-major", "%m: memref<2x3xf32, strided<[1, 2]>>", floats)
    expect_error(
        "is the number 1, but the kernel takes 'memref<?x3xf32>'; expected an array", matrix, 1
    )
    expect_error("expected a number", "%x: f32", floats)
    expect_error(
        "is the number 1.5, but the kernel takes 'i32'; expected an integer", "%n: i32", 1.5
    )
    expect_error("cannot represent it", "%n: i8", 256)
    expect_error("cannot represent it", "%n: i32", 2**64 - 1)
    expect_error("cannot represent it", "%x: f16", 1e6)
    lowered = "%a: !llvm.ptr, %b: !llvm.ptr, " + ", ".join(f"%i{i}: i64" for i in range(5))
    expect_error("starts a lowered memref of rank 2", lowered, floats.flatten())


if __name__ == "__main__":
    DIRECTORY.mkdir(parents=True, exist_ok=True)
    check_npy_formats()
    check_element_order()
    check_numbers()
    check_invalid_files()
    check_type_mismatches()
