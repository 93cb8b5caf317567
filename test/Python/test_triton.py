"""The hook, in whichever Triton is on the path. No GPU is needed."""

import linecache
import warnings

import pytest
import triton
import triton.language as tl
from triton.backends.compiler import GPUTarget
from triton.compiler import ASTSource

import gpusafe

NVIDIA, AMD = GPUTarget("cuda", 90, 32), GPUTarget("hip", "gfx942", 64)
has_llvm_22 = triton.__version__.startswith(("3.6.", "3.7."))
requires_llvm_22 = pytest.mark.skipif(not has_llvm_22, reason="its LLVM is too new")
each_vendor = pytest.mark.parametrize("target", [NVIDIA, AMD], ids=["nvidia", "amd"])


@triton.jit
def softmax(x, n):
    i = tl.arange(0, 256)
    e = tl.exp(tl.load(x + i, mask=i < n, other=0.0))
    tl.store(x + i, e / tl.sum(e), mask=i < n)


@triton.jit
def matmul(x, n):
    i = tl.arange(0, 32)
    tile = i[:, None] * 32 + i[None, :]
    total = tl.zeros((32, 32), tl.float32)
    for k in range(n):
        a = tl.load(x + k * 1024 + tile).to(tl.float16)
        total += tl.dot(a, tl.trans(a))
    tl.store(x + tile, total)


@triton.jit
def thread_id():
    return tl.inline_asm_elementwise("mov.u32 $0, %tid.x;", "=r", [], tl.int32, True, 1)


@triton.jit
def divergent(x, n):
    if thread_id() < 5:
        tl.debug_barrier()
    tl.store(x, 0.0)


@triton.jit
def bypassed_join(x, n):
    """With no target, LLVM threads the jump from the first branch past the join."""
    t = thread_id()
    if t < 5:
        tl.inline_asm_elementwise("// first $0", "=r", [], tl.int32, False, 1)
    tl.inline_asm_elementwise("// join $0", "=r", [], tl.int32, False, 1)
    if t < 9:
        tl.inline_asm_elementwise("// second $0", "=r", [], tl.int32, False, 1)
    tl.debug_barrier()


def compile_kernel(kernel, target=NVIDIA):
    return triton.compile(ASTSource(kernel, {"x": "*fp32", "n": "i32"}), target=target)


@pytest.fixture(autouse=True)
def reset_triton(tmp_path, monkeypatch):
    monkeypatch.setenv("TRITON_CACHE_DIR", str(tmp_path))
    monkeypatch.setenv("TRITON_DEFAULT_FP_FUSION", "1")
    warnings.simplefilter("error", gpusafe.KernelWarning)
    yield
    gpusafe.triton.disable()
    triton.knobs.runtime.add_stages_inspection_hook = None


@requires_llvm_22
@each_vendor
@pytest.mark.parametrize("kernel", [softmax, matmul], ids=["softmax", "matmul"])
def test_correct_kernel_has_no_warning(kernel, target):
    gpusafe.triton.enable()
    assert compile_kernel(kernel, target).kernel.startswith(b"\x7fELF")


@requires_llvm_22
def test_error_has_python_location_even_if_cached():
    compile_kernel(divergent)
    gpusafe.triton.enable()
    for _ in range(2):
        with pytest.raises(gpusafe.KernelError, match="divergent-collective") as caught:
            compile_kernel(divergent)
    (finding,) = caught.value.diagnostics
    assert finding.location.file == __file__
    assert "tl.debug_barrier()" in linecache.getline(__file__, finding.location.line)
    assert "if thread_id() < 5" in linecache.getline(__file__, finding.branch.line)
    gpusafe.triton.disable()
    assert compile_kernel(divergent).name == "divergent"


@requires_llvm_22
def test_errors_as_warnings():
    gpusafe.triton.enable()
    gpusafe.triton.enable(raise_errors=False)
    with pytest.warns(gpusafe.KernelWarning, match="divergent-collective") as caught_warnings:
        compile_kernel(divergent)
    (warning,) = (w for w in caught_warnings if w.category is gpusafe.KernelWarning)
    assert "tl.debug_barrier()" in linecache.getline(warning.filename, warning.lineno)


@requires_llvm_22
def test_previous_hook_still_runs():
    calls = []

    def previous_hook(backend=None, stages=None, options=None, language=None, capability=None):
        if stages:
            calls.append(capability)
        return "previous_hook", "1"

    triton.knobs.runtime.add_stages_inspection_hook = previous_hook
    gpusafe.triton.enable()
    assert triton.knobs.runtime.add_stages_inspection_hook()[0].startswith("previous_hook")
    with pytest.raises(gpusafe.KernelError):
        compile_kernel(divergent)
    gpusafe.triton.disable()
    assert calls == [90] and triton.knobs.runtime.add_stages_inspection_hook is previous_hook


def test_the_optimiser_gets_the_target():
    warnings.filterwarnings("ignore", "GpuSafe did not check")
    gpusafe.triton.enable(give_target=False)
    assert compile_kernel(bypassed_join).asm["llir"].count("// join") == 2
    gpusafe.triton.enable()
    llvm_ir = compile_kernel(bypassed_join).asm["llir"]
    assert llvm_ir.count("// join") == 1 and 'triple = "nvptx64-nvidia-cuda"' in llvm_ir


@pytest.mark.skipif(has_llvm_22, reason="its IR can be read")
@each_vendor
def test_warning_names_unsupported_release(target):
    gpusafe.triton.enable()
    cause = f"Triton {triton.__version__} writes the IR of a newer LLVM than 22"
    with pytest.warns(gpusafe.KernelWarning, match=cause):
        assert compile_kernel(softmax, target).name == "softmax"
