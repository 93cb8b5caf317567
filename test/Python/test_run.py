"""`run`, with NumPy arrays."""

import json
import signal
import threading

import ml_dtypes
import numpy as np
import pytest
from kernels import DIVERGENT, SHIFT

import gpusafe

COPY = """
func.func @copy(%from: memref<?x?xT>, %to: memref<?x?xT>) attributes {gpu.kernel} {
  %row = gpu.block_id x
  %column = gpu.thread_id x
  %x = memref.load %from[%row, %column] : memref<?x?xT>
  memref.store %x, %to[%row, %column] : memref<?x?xT>
  return
}
"""
STORE = """
func.func @store(%to: memref<T>, %x: T) attributes {gpu.kernel} {
  memref.store %x, %to[] : memref<T>
  return
}
"""
COUNTING_LOOP = """
  %one = arith.constant 1 : index
  %end = arith.constant 0x1000000000000 : index
  scf.for %i = %one to %end step %one { gpu.barrier }
  return
"""


def run_copy(source, destination, element="f32"):
    rows, columns = source.shape
    gpusafe.run(COPY.replace("T", element), source, destination, grid=rows, block=(columns, 1))


@pytest.mark.parametrize("target", [None, "sm_90", "gfx942"])
@pytest.mark.parametrize(("amount", "expected"), [(3, [8, 16, 24]), (2**32, [0, 0, 0])])
def test_arrays_change_in_place(target, amount, expected):
    data = np.array([1, 2, 3])
    source = gpusafe.optimize(SHIFT, target) if target else SHIFT
    returned = gpusafe.run(source, data, amount, grid=1, block=3)
    assert data.tolist() == expected and returned[0] is data


def test_any_layout_and_byte_order():
    source = np.arange(6, dtype=">f4").reshape(3, 2).T
    source.flags.writeable = False
    destination = np.zeros((2, 6), ">f4")
    run_copy(source, destination[:, ::-2])
    assert destination.tolist() == [[0, 4, 0, 2, 0, 0], [0, 5, 0, 3, 0, 1]]


@pytest.mark.parametrize(("name", "element"), [("bfloat16", "bf16"), ("float8_e5m2", "f8E5M2")])
def test_ml_dtypes_floats(name, element):
    source = np.array([[1.5, -2]], getattr(ml_dtypes, name))
    run_copy(source, destination := np.zeros_like(source), element)
    assert destination.tolist() == [[1.5, -2]]


@pytest.mark.parametrize(
    ("element", "dtype", "value"),
    [
        ("i1", "?", True),
        ("i1", "?", np.True_),
        ("i32", "i4", np.int8(-3)),
        ("i64", "i8", -(2**63)),
        ("i64", "u8", 2**64 - 1),
        ("f32", "f4", np.float16(0.5)),
        ("f64", "f8", 0.1),
        ("f64", "f8", -(2**70)),
        ("f64", "f8", np.array(2.5)),
    ],
)
def test_numbers(element, dtype, value):
    result = np.zeros((), dtype)
    gpusafe.run(STORE.replace("T", element), result, value, grid=1, block=1)
    assert result.item() == value


def test_write_to_overlapping_or_read_only_array():
    data = np.arange(6, dtype="f4").reshape(2, 3)
    with pytest.raises(gpusafe.InputError, match="argument 1, which overlaps argument 0"):
        run_copy(data[:, :2], data[:, 1:])
    data.flags.writeable = False
    with pytest.raises(gpusafe.InputError, match="argument 1, which is read-only"):
        run_copy(np.ones_like(data), data)
    assert data.ravel().tolist() == [0, 1, 2, 3, 4, 5]


@pytest.mark.parametrize(
    ("arguments", "options", "message"),
    [
        ([np.zeros(2, "f8"), 1], {}, r"<string>:2:3: error: argument 0 is float64\[2\]"),
        ([np.zeros(2, "i8")], {}, "takes 2 arguments, but 1 was given"),
        ([np.zeros(2, "i8"), 2**64], {}, "cannot represent it"),
        ([np.array([None]), 1], {}, "argument 0: it holds Python objects"),
        ([np.zeros(2, "i8"), 1], {"grid": (1, 0)}, "grid takes one to three positive sizes"),
        ([np.zeros(2, "i8"), 1], {"block": None}, "does not declare its block size"),
        ([np.zeros(2, "i8"), 1], {"kernel": "other"}, "other"),
        ([np.zeros(2, "i8"), 1], {"subgroup_size": 5}, "subgroup"),
        ([np.zeros(2, "i8"), 1], {"ignore": "step-limit"}, "one of partial-collective"),
        ([np.zeros(2, "i8"), 1], {"tolerance": -1}, "not negative"),
    ],
)
def test_bad_input(arguments, options, message):
    with pytest.raises(gpusafe.InputError, match=message):
        gpusafe.run(SHIFT, *arguments, **{"grid": 1, "block": 2, **options})


def test_a_list_is_rejected():
    with pytest.raises(TypeError, match="argument 0 is a list"):
        gpusafe.run(SHIFT, [1, 2], 1, grid=1, block=2)


def test_a_fault_is_an_exception():
    data = np.array([1, 2])
    with pytest.raises(gpusafe.KernelError, match="out-of-bounds") as caught:
        gpusafe.run(SHIFT, data, 1, grid=1, block=3)
    assert caught.value.diagnostics[0].location.line == 4 and data.tolist() == [1, 2]
    with pytest.raises(gpusafe.KernelError, match="step-limit"):
        gpusafe.run(SHIFT, data, 1, grid=1, block=2, max_steps=2)
    with pytest.raises(gpusafe.KernelError, match="partial-collective"):
        gpusafe.run(DIVERGENT, grid=1, block=32)
    assert gpusafe.run(DIVERGENT, grid=1, block=32, ignore=["race", "partial-collective"]) == []


def test_against_another_version():
    launch = {"grid": 1, "block": 2}
    compiled = gpusafe.compile(SHIFT, "sm_90", "llvm")
    assert gpusafe.run(SHIFT, np.array([4, 8]), 1, **launch, against=compiled)[0].tolist() == [
        8,
        16,
    ]
    with pytest.raises(gpusafe.KernelError, match="argument 0"):
        gpusafe.run(SHIFT, np.array([4, 8]), 1, **launch, against=SHIFT.replace("shli", "shrui"))


def test_printf_output(capsys):
    source = SHIFT.replace("gpu.barrier", r'gpu.printf "x=%ld\n", %x : i64')
    gpusafe.run(source, np.array([7]), 1, grid=1, block=1)
    assert capsys.readouterr().out == "x=7\n"


def test_against_compiled_with_profile(tmp_path):
    data = np.array([1, 2, 3])
    path = tmp_path / "profile.json"
    options = {"target": "sm_90", "against_compiled": True, "profile": path}
    gpusafe.run(SHIFT, data, 3, grid=1, block=3, **options)
    assert data.tolist() == [8, 16, 24]
    profile = json.loads(path.read_text())
    assert (profile["global_requests"], profile["global_sectors"]) == (2, 2)
    assert sum(line["instructions"] for line in profile["lines"]) == profile["instructions"]


def test_ptx():
    data = np.array([1, 2, 3])
    gpusafe.run(gpusafe.compile(SHIFT, "sm_90"), data, 2, grid=1, block=3)
    assert data.tolist() == [4, 8, 12]


def test_host_function_returns_its_results():
    source = """
    func.func @main(%n: index) -> (memref<?xindex>, index) {
      %one = arith.constant 1 : index
      %out = memref.alloc(%n) : memref<?xindex>
      gpu.launch blocks(%bx, %by, %bz) in (%gx = %n, %gy = %one, %gz = %one)
                 threads(%tx, %ty, %tz) in (%sx = %one, %sy = %one, %sz = %one) {
        memref.store %bx, %out[%bx] : memref<?xindex>
        gpu.terminator
      }
      return %out, %one : memref<?xindex>, index
    }
    """
    argument, array, scalar = gpusafe.run(source, 3)
    assert (argument, array.tolist(), scalar) == (3, [0, 1, 2], 1)


@pytest.mark.parametrize(
    ("body", "grid"),
    [("gpu.barrier\n return", (2**31 - 1, 65535)), (COUNTING_LOOP, 1)],
    ids=["many-blocks", "one-long-block"],
)
def test_keyboard_interrupt_cancels_the_run(body, grid):
    # lit's workers ignore SIGINT, and their children inherit that.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    source = f"func.func @k() attributes {{gpu.kernel}} {{ {body} }}"
    threads_before = set(threading.enumerate())
    main_thread = threading.main_thread().ident
    threading.Timer(0.3, signal.pthread_kill, (main_thread, signal.SIGINT)).start()
    with pytest.raises(KeyboardInterrupt):
        gpusafe.run(source, grid=grid, block=32, max_steps=2**62)
    # These return only if the run has ended.
    for thread in set(threading.enumerate()) - threads_before:
        thread.join()
