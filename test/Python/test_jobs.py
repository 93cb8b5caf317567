"""`compile`, `optimize` and `check`: their inputs, their failures, and threads."""

import io
import pickle
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from kernels import BOUNDED, DIVERGENT, SHIFT

import gpusafe
from gpusafe import ir

# AMD's back end cannot select this, which is a fatal error in LLVM.
UNSELECTABLE = """
declare float @llvm.amdgcn.fma.legacy(float, float, float)
define float @f(float %x, float %y) {
  %z = call float @llvm.amdgcn.fma.legacy(float %x, float %y, float %y)
  ret float %z
}
"""


def run_command(*arguments, source=""):
    result = subprocess.run(arguments, input=source, capture_output=True, text=True)
    return result.stdout + result.stderr


@pytest.mark.parametrize("target", ["sm_90", "gfx942"])
@pytest.mark.parametrize("emit", ["mlir", "llvm", "asm"])
@pytest.mark.parametrize("level", [0, 3])
def test_compile_matches_the_command(target, emit, level):
    arguments = ["gpusafe", "compile", "-", "--target", target, "--emit", emit, f"-O{level}"]
    code = gpusafe.compile(SHIFT, target=target, emit=emit, opt_level=level)
    assert "shift" in code and code == run_command(*arguments, source=SHIFT)


def test_a_binary_is_bytes():
    source = "func.func @f(%x: i8) -> i8 { return %x : i8 }"
    assert gpusafe.compile(source, "host", "bin").startswith(b"\x7fELF")


def test_ptx_version():
    assert ".version 8.0" in gpusafe.compile(SHIFT, "sm_90", ptx_version="8.0")


def test_every_form_of_source_gives_the_same_code(tmp_path):
    module = ir.Module.parse(SHIFT, ir.Context())
    before = module.operation.get_asm(enable_debug_info=True)
    bytecode = io.BytesIO()
    module.operation.write_bytecode(bytecode)
    (text := tmp_path / "ü.mlir").write_text(SHIFT, "utf-8-sig")
    (binary := tmp_path / "k.mlirbc").write_bytes(bytecode.getvalue())
    inner = module.body.operations[0]
    for source in SHIFT.encode(), bytecode.getbuffer(), text, binary, module, inner:
        assert gpusafe.compile(source, "sm_90") == gpusafe.compile(SHIFT, "sm_90")
        assert "llvm.sideeffect" in gpusafe.optimize(source, "sm_90")
        assert gpusafe.check(source) == []
    assert module.operation.get_asm(enable_debug_info=True) == before


def test_llvm_ir_is_a_source():
    assert ".entry shift" in gpusafe.compile(gpusafe.compile(SHIFT, "sm_90", "llvm"), "sm_90")


@pytest.mark.parametrize("target", ["sm_90", "gfx942"])
def test_optimize_keeps_upstream_dialects(target):
    text = gpusafe.optimize(SHIFT, target=target)
    assert "gpu.func @shift" in text and "memref.load" in text and "llvm.sideeffect" in text
    assert "arith.shli" not in text and "gpusafe." not in text and "loc(" not in text
    assert '"<string>":4:10' in gpusafe.optimize(SHIFT, target, locations=True)


def test_optimize_needs_a_gpu_for_gpu_code():
    with pytest.raises(gpusafe.InputError, match="the target is a CPU"):
        gpusafe.optimize(SHIFT, "host")


def test_finding_fields(tmp_path):
    (path := tmp_path / "half.mlir").write_text(DIVERGENT)
    (finding,) = gpusafe.check(path)
    assert (finding.rule, finding.severity) == ("divergent-collective", "error")
    assert finding.location == gpusafe.Location(str(path), 6, 7)
    assert (finding.branch.line, finding.kernels) == (5, ("half",))
    assert [note.kind for note in finding.notes] == ["branch", "source", "cure"]
    assert str(finding).splitlines()[0] == run_command("gpusafe", "check", path).splitlines()[0]


def test_check_takes_a_block_size():
    assert [finding.rule for finding in gpusafe.check(BOUNDED)] == ["unproven"]
    assert gpusafe.check(BOUNDED, "sm_90", block_size=64) == []
    assert gpusafe.check(BOUNDED, block_size=(128, 2))[0].severity == "error"


@pytest.mark.parametrize("function", [gpusafe.compile, gpusafe.optimize])
def test_findings_raise_or_warn(function):
    with pytest.raises(gpusafe.KernelError, match="<string>:6:7: error: only some") as caught:
        function(DIVERGENT, "sm_90")
    (error,) = caught.value.diagnostics
    assert (error.location.line, error.notes[0].location.line) == (6, 5)
    assert pickle.loads(pickle.dumps(caught.value)).diagnostics == (error,)
    assert "half" in function(DIVERGENT, "sm_90", check=False)
    assert "half" in function(DIVERGENT, "sm_90", repair=True)
    with pytest.warns(
        gpusafe.KernelWarning, match="<string>:6:7: warning.*unproven"
    ) as caught_warnings:
        function(BOUNDED, "sm_90")
    assert caught_warnings[0].filename == __file__


@pytest.mark.parametrize(
    ("source", "options", "message"),
    [
        ("\nfunc.func @f( {", {}, "<string>:2:"),
        ("", {}, "empty"),
        (b"ML\xefR\xff", {}, "<bytes>"),
        (b"\x00\xff", {}, "binary data"),
        (__file__, {}, "pass pathlib.Path"),
        (SHIFT, {"target": "sm_9000"}, "sm_9000"),
        (SHIFT, {"target": None}, "'target' is required"),
        (SHIFT, {"emit": "ptx"}, "one of mlir, llvm, asm, bin, not 'ptx'"),
        (SHIFT, {"opt_level": 4}, "opt-level takes 0, 1, 2 or 3"),
        (SHIFT, {"opt_level": -1}, "not '-1'"),
        (SHIFT, {"ptx_version": "1.0"}, "PTX"),
    ],
    ids=lambda value: repr(value)[:30],
)
def test_bad_input(source, options, message, capfd):
    with pytest.raises(gpusafe.InputError, match=message):
        gpusafe.compile(source, **{"target": "sm_90", **options})
    assert capfd.readouterr() == ("", "")


def test_invalid_source_type_or_path(tmp_path):
    with pytest.raises(TypeError, match="not int"):
        gpusafe.check(3)
    with pytest.raises(FileNotFoundError):
        gpusafe.check(tmp_path / "missing.mlir")


def test_an_invalid_module_is_reported_at_its_op():
    with ir.Context(), ir.Location.file("front.py", 7, 2):
        module = ir.Module.create()
        with ir.InsertionPoint(module.body):
            gpusafe.dialects.func.FuncOp("f", ([], [])).add_entry_block()
    with pytest.raises(gpusafe.InputError, match="terminator") as caught:
        gpusafe.compile(module, "sm_90")
    assert caught.value.diagnostics[0].location == gpusafe.Location("front.py", 7, 2)


def test_a_stack_overflow_is_an_exception():
    for _ in range(2):
        with pytest.raises(gpusafe.FatalError, match="nested"):
            gpusafe.check("@g = global ptr " + "no_cfi " * 5_000_000)
    assert gpusafe.check(SHIFT) == []


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        ("module attributes {a.b = " + "[" * 3_000_000, "nested more than 10000"),
        ("module {" * 2001, "nested more than 2000"),
        ("#a = affine_map<(d) -> (" + "- " * 5_000_000, "more than 4096 operators"),
        (b"ML\xefR\x0dMLIR\0\x01", "bytecode, which is corrupt"),
        (b"BC\xc0\xde\x35\x14\0\0", "bitcode, which is corrupt"),
        (b"\x7fELF\0\0", "binary data"),
        ("#include <cuda.h>", "source code"),
    ],
    ids=lambda value: repr(value[:20]),
)
def test_bad_input_is_an_exception_that_names_the_cause(source, cause):
    for action in gpusafe.check, lambda source: gpusafe.compile(source, "sm_90"):
        with pytest.raises(gpusafe.InputError, match=cause):
            action(source)


def test_bytecode_that_hangs_the_reader_is_an_exception():
    arguments = ["gpusafe-opt", "--strip-debuginfo", "--emit-bytecode"]
    valid_bytecode = subprocess.check_output(
        arguments, input=b"module attributes {a.b = [[unit]]} {}"
    )
    # The inner array then contains itself.
    with pytest.raises(gpusafe.FatalError, match="bytecode, which is corrupt"):
        gpusafe.check(valid_bytecode.replace(bytes([1, 3, 9]), bytes([1, 3, 7])))
    assert gpusafe.check(valid_bytecode) == []


def test_maximum_region_nesting_is_accepted():
    assert gpusafe.check("module {" * 2000 + "}" * 2000) == []


def test_concurrent_calls_are_independent():
    def try_compile(source, target):
        try:
            return gpusafe.compile(source, target)
        except gpusafe.Error as error:
            return type(error), str(error).split(": ")[:4]

    jobs = [(SHIFT, "sm_90"), (SHIFT, "gfx942"), (DIVERGENT, "sm_90"), (UNSELECTABLE, "gfx942")]
    expected = [try_compile(*job) for job in jobs]
    assert expected[3][0] is gpusafe.FatalError and "Cannot select" in expected[3][1]
    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(try_compile, *zip(*jobs * 10, strict=True))) == expected * 10


def test_a_call_releases_the_gil():
    """With a switch interval of 100 s, the main thread runs only if the worker releases the GIL."""
    source = "".join(
        SHIFT.replace("kernels", f"m{i}").replace("@shift", f"@k{i}") for i in range(40)
    )
    gpusafe.check(SHIFT)
    results = []
    worker = threading.Thread(target=lambda: results.append(gpusafe.compile(source, "gfx942")))
    interval = sys.getswitchinterval()
    sys.setswitchinterval(100)
    try:
        worker.start()
        was_running = not results
        worker.join()
    finally:
        sys.setswitchinterval(interval)
    assert was_running and "k39" in results[0]


def test_version_matches_the_command():
    assert run_command("gpusafe", "--version").startswith(f"GpuSafe {gpusafe.__version__},")
