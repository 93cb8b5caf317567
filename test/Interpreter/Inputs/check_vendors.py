"""Checks each vendor's cross-lane operations and scalar instructions against literal results.

Usage: check_vendors.py DIRECTORY
"""

import sys
from pathlib import Path

import numpy as np
from Interpreter.Inputs.launcher import launch_kernel

DIRECTORY = Path(sys.argv[1])

# A case is (first active thread, LLVM IR, expected results from that thread on). In the IR, `%x` is
# the thread index and `%r` is the i32 result.
_ODD = "%odd = trunc i32 %x to i1\n"


def call_ptx(text, constraints="=r,r"):
    return f'%r = call i32 asm "{text}", "{constraints}"(i32 %x)'


def call_nvvm(call):
    return f"%r = call i32 @llvm.nvvm.{call}"


def call_amdgcn(call):
    return f"%r = call i32 @llvm.amdgcn.{call}"


def call_dpp(control, rows=15, banks=15, bound="false"):
    return call_amdgcn(
        f"update.dpp(i32 -1, i32 %x, i32 {control}, i32 {rows}, i32 {banks}, i1 {bound})"
    )


def call_float_intrinsic(call):
    """Calls an intrinsic that returns a float, and bitcasts the result to i32."""
    return f"%f = call float @llvm.{call}\n%r = bitcast float %f to i32"


def call_library(declaration, arguments, after="%r = bitcast float %f to i32"):
    return f"%f = call {declaration}({arguments})\n{after}"


def load_from_buffer(size, mode, load):
    """Loads from the output, which starts as 1000, 1001 and so on. `%a` is 4 * `%x`."""
    return (
        f"%d = call ptr addrspace(8) @llvm.amdgcn.make.buffer.rsrc(ptr %out, i16 0, i64 {size}, "
        f"i32 {mode << 28})\n%a = mul i32 %x, 4\n{load}\n"
        "call void @llvm.amdgcn.s.barrier()"
    )


_INT_MIN = -(1 << 31)
_NAN = "float 0x7FF8000000000000"
_SUBNORMAL = "float 0x37D0000000000000"  # 2 ** -130
_FLUSHES = '"denormal-fp-math-f32"="preserve-sign"'
_MIRROR = "%a = mul i32 %x, -4\n" + call_amdgcn("ds.bpermute(i32 %a, i32 %x)")
_ROTATE = "%n = add i32 %x, 1\n%a = mul i32 %n, 4\n" + call_amdgcn("ds.permute(i32 %a, i32 %x)")
_SKIP_ONE = call_amdgcn("raw.ptr.buffer.load(ptr addrspace(8) %d, i32 %a, i32 4, i32 0)")
_HALVES = (
    "%v = call <2 x i16> @llvm.amdgcn.raw.ptr.buffer.load(ptr addrspace(8) %d, i32 %a, i32 0, "
    "i32 0)\n%r = bitcast <2 x i16> %v to i32"
)
_COPY = "cp.async.ca.shared.global{} [$2], [$3], 4, {}; cp.async.wait_all; ld.shared.u32 $0, [$2];"


def call_async_copy(before, qualifier, last):
    """Copies a 7 to a word of workgroup memory for each thread."""
    return (
        "%s = getelementptr i32, ptr addrspace(3) @shared, i32 %x\n"
        f'%r = call i32 asm "{before} {_COPY.format(qualifier, last)}", "=r,r,l,l"'
        "(i32 %x, ptr addrspace(3) %s, ptr @seven)"
    )


NVIDIA = [
    (0, call_nvvm("read.ptx.sreg.ntid.w()"), [0]),
    (0, call_nvvm("d2i.rz(double 0x7FF8000000000000)"), [_INT_MIN]),
    (0, call_nvvm(f"f2i.rz({_NAN})"), [0]),
    (0, call_ptx("cvt.rzi.u64.f32 t, 0f7FC00000; mov.b64 {_, $0}, t;"), [_INT_MIN]),
    (0, call_ptx("cvt.s8.s32 $0, 254;"), [-2]),
    (0, call_ptx("cvt.u8.s32 $0, -2;"), [254]),
    (0, call_ptx("cvt.rn.ftz.f16.f32 $0, 0f33800000;"), [1]),  # 2 ** -24
    (1, call_ptx("mov.b16 h, $1; cvt.ftz.f32.f16 $0, h;"), [0x33800000]),
    (1, call_ptx("abs.ftz.f32 $0, $1;"), [0]),
    (1, call_ptx("neg.ftz.f32 $0, $1;"), [_INT_MIN]),
    (0, call_ptx("div.approx.f32 $0, 0f7F000000, 0f7F000000;"), [0]),
    (0, call_ptx("div.approx.f32 $0, 0f40C00000, 0f40400000;"), [0x40000000]),
    (0, call_ptx("mov.b16 h, 0x3C00; add.f32.f16 $0, h, 0f40000000;"), [0x40400000]),
    (0, call_ptx("setp.ls.u32 p, $1, 1; selp.u32 $0, 5, 6, p;"), [5, 5, 6]),
    # Volatile accesses are relaxed atomics, so these do not race.
    (
        0,
        '%r = call i32 asm "st.volatile.shared.u32 [$2], $1; mov.u32 $0, 1;", "=r,r,l"'
        "(i32 %x, ptr addrspace(3) @shared)",
        [1],
    ),
    (0, call_async_copy(".reg .pred p; setp.eq.u32 p, $1, 1;", "", "p"), [7, 0, 7]),
    (0, call_async_copy("mov.b64 policy, 0;", ".L2::cache_hint", "policy"), [7]),
    (
        0,
        call_nvvm("shfl.sync.down.i32(i32 -1, i32 %x, i32 3, i32 6175)"),
        [3, 4, 5, 6, 7, 5, 6, 7, 11],
    ),
    (0, call_nvvm("shfl.sync.up.i32(i32 -1, i32 %x, i32 2, i32 7168)"), [0, 1, 0, 1, 4, 5, 4, 5]),
    (0, call_nvvm("shfl.sync.idx.i32(i32 -1, i32 %x, i32 5, i32 7199)"), [1, 1, 1, 1, 5, 5]),
    (30, call_nvvm("shfl.sync.bfly.i32(i32 -1073741824, i32 %x, i32 1, i32 31)"), [31, 30]),
    (28, call_nvvm("activemask()"), [-(1 << 28)]),
    (0, _ODD + call_nvvm("vote.ballot.sync(i32 -1, i1 %odd)"), [0xAAAAAAAA - (1 << 32)]),
    (
        0,
        "%k = urem i32 %x, 16\n" + call_nvvm("match.any.sync.i32(i32 -1, i32 %k)"),
        [65537, 131074],
    ),
    (0, call_nvvm("redux.sync.add(i32 %x, i32 -1)"), [496]),
    (0, _ODD + call_nvvm("barrier.cta.red.popc.aligned.all(i32 0, i1 %odd)"), [16]),
    (2, call_nvvm("read.ptx.sreg.lanemask.le()"), [7, 15]),
    (30, call_nvvm("fshl.clamp.i32(i32 1, i32 -1, i32 %x)"), [0x7FFFFFFF, -1]),
    (0, call_nvvm("bmsk.clamp(i32 4, i32 %x)"), [0, 16, 48]),
    (0, call_nvvm("sext.clamp(i32 6, i32 %x)"), [0, 0, -2, -2, 6]),
    (0, call_nvvm("idp4a.s.u(i32 767, i32 1022, i32 %x)"), [-248, -247]),
    (0, call_nvvm("idp4a.u.s(i32 -16777216, i32 -33554432, i32 %x)"), [-510, -509]),
    (7, call_nvvm("prmt(i32 %x, i32 -2147483648, i32 63248)"), [0xFF800007 - (1 << 32)]),
    (
        5,
        "%f = sitofp i32 %x to float\n%h = fmul float %f, 0.5\n" + call_nvvm("f2i.rn(float %h)"),
        [2, 3, 4],
    ),
    (0, call_ptx("bfe.s32 $0, 0xa0, $1, 4;"), [0, 0, -8, 4, -6, 5]),
    (0, call_ptx("bfi.b32 $0, 5, 255, $1, 3;"), [253, 251]),
    (0, call_ptx("bfind.u32 $0, $1;"), [-1, 0, 1, 1, 2]),
    (0, call_ptx("add.cc.u32 t, $1, -2; addc.u32 $0, 10, 0;"), [10, 10, 11]),
    (0, call_ptx("sub.cc.u32 t, $1, 1; subc.u32 $0, 10, 0;"), [9, 10]),
    (1, call_ptx("cvt.rn.f32.u32 f, $1; cvt.rn.bf16x2.f32 $0, f, 0f40000000;"), [0x3F804000]),
    (2, call_ptx("mad.hi.u32 $0, $1, -1, 10;"), [11, 12]),
    (30, call_ptx("{ .reg .b32 t; shl.b32 t, 1, $1; shr.s32 $0, t, 40; }"), [0, -1]),
    (0, call_ptx("{ setp.lt.s32 p, $1, 2; mov.u32 $0, 9; @!p mov.u32 $0, %laneid; }"), [9, 9, 2]),
    (
        1,
        call_ptx("cvt.rn.f32.u32 f, $1; div.rn.f32 f, 0f40E00000, f; cvt.rpi.s32.f32 $0, f;"),
        [7, 4, 3],
    ),
]
AMD = [
    (14, call_dpp(0x111), [-1, 14, -1, 16]),  # row_shr:1
    (14, call_dpp(0x101, bound="true"), [15, 0, 17]),  # row_shl:1
    (0, call_dpp(0x121), [15, 0, 1]),  # row_ror:1
    (0, call_dpp(0x1B, banks=1), [3, 2, 1, 0, -1]),  # quad_perm:[3,2,1,0]
    (15, call_dpp(0x142, rows=10), [-1] + [15] * 16 + [-1]),  # row_bcast:15
    (31, call_dpp(0x143, rows=12), [-1, 31, 31]),  # row_bcast:31
    (0, call_dpp(0x141), [7, 6, 5, 4, 3, 2, 1, 0, 15]),  # row_half_mirror
    (0, _MIRROR, [0, 63, 62]),
    (0, _ROTATE, [63, *range(63)]),
    (2, call_amdgcn("ds.permute(i32 12, i32 %x)"), [0, 63, 0]),
    (0, call_amdgcn("readlane(i32 %x, i32 69)"), [5]),
    (0, call_float_intrinsic(f"amdgcn.fmed3({_NAN}, float 4.0, float 2.0)"), [0x40000000]),
    (0, call_float_intrinsic("amdgcn.fmed3(float 1.0, float 4.0, float 2.0)"), [0x40000000]),
    (0, call_float_intrinsic(f"amdgcn.sqrt({_SUBNORMAL})"), [0]),
    (0, call_float_intrinsic("amdgcn.exp2(float -130.0)"), [0]),
    (0, call_float_intrinsic("amdgcn.sin(float 0.5)"), [0]),
    (0, call_float_intrinsic("amdgcn.cos(float 0.25)"), [0]),
    (0, call_float_intrinsic("amdgcn.cos(float 0.5)"), [0xBF800000 - (1 << 32)]),
    (
        0,
        call_library("i32 @__ocml_signbit_f32", "float 0xFFF8000000000000", "%r = or i32 %f, 0"),
        [1],
    ),
    (0, call_library("float @_Z4powrff", "float 2.0, float 1.0"), [0x40000000]),
    (
        0,
        call_library(
            "float @_Z4powrff",
            "float -2.0, float 2.0",
            "%n = fcmp uno float %f, 0.0\n%r = zext i1 %n to i32",
        ),
        [1],
    ),
    (32, call_amdgcn("ds.swizzle(i32 %x, i32 16415)"), [48, 49]),
    (
        0,
        call_amdgcn("permlanex16(i32 -1, i32 %x, i32 801, i32 0, i1 false, i1 false)"),
        [17, 18, 19, 16],
    ),
    (40, call_amdgcn("readfirstlane(i32 %x)"), [40, 40]),
    (40, call_amdgcn("readlane(i32 %x, i32 50)"), [50, 50]),
    (31, call_amdgcn("mbcnt.hi(i32 5, i32 100)"), [100, 100, 101, 101, 102]),
    (60, call_amdgcn("wave.reduce.umin(i32 %x, i32 0)"), [60, 60]),
    (
        3,
        _ODD + "%b = call i64 @llvm.amdgcn.ballot(i1 %odd)\n%r = trunc i64 %b to i32",
        [-1431655768],
    ),
    (7, call_amdgcn("perm(i32 255, i32 %x, i32 218891264)"), [0xFF00FF07 - (1 << 32)]),
    # The resource covers the first 12 bytes of the output, which starts as 1000, 1001 and so on.
    (
        1,
        "%d = call ptr addrspace(8) @llvm.amdgcn.make.buffer.rsrc(ptr %out, i16 0, i64 12, i32 0)\n"
        "%a = mul i32 %x, 4\n"
        + call_amdgcn("raw.ptr.buffer.load(ptr addrspace(8) %d, i32 %a, i32 0, i32 0)"),
        [1001, 1002, 0],
    ),
    (
        1,
        "%d = call ptr addrspace(7) @llvm.amdgcn.make.buffer.rsrc(ptr %out, i16 0, i64 12, i32 0)\n"
        "%a = getelementptr i32, ptr addrspace(7) %d, i32 %x\n%r = load i32, ptr addrspace(7) %a",
        [1001, 1002, 0],
    ),
]


def get_cpu_attribute(name):
    return f'"target-cpu"="{name}"'


# Each entry is (function attributes, subgroup size, block size, case).
CONFIGURED_CASES = [
    *(
        (get_cpu_attribute(name), 64, 64, case)
        for name in ("gfx1010", "gfx1030", "gfx1100", "gfx1151")
        for case in (
            (0, _MIRROR, [0, *range(31, 0, -1), 32, *range(63, 32, -1)]),
            (0, _ROTATE, [31, *range(31), 63, *range(32, 63)]),
        )
    ),
    *(
        (get_cpu_attribute(name), 64, 64, (0, _MIRROR, [0, 63, 62]))
        for name in ("gfx942", "gfx1201")
    ),
    (get_cpu_attribute("gfx1100"), 32, 64, (32, _MIRROR, [32, 63, 62])),
    (
        get_cpu_attribute("gfx942"),
        64,
        64,
        (0, load_from_buffer(12, 0, _SKIP_ONE), [1001, 1002, 1003, 0]),
    ),
    (
        get_cpu_attribute("gfx1100"),
        32,
        32,
        (0, load_from_buffer(12, 3, _SKIP_ONE), [1001, 1002, 0, 0]),
    ),
    (
        get_cpu_attribute("gfx1100"),
        32,
        32,
        (0, load_from_buffer(12, 2, _SKIP_ONE), [1001, 1002, 1003, 1004]),
    ),
    (get_cpu_attribute("gfx1100"), 32, 32, (0, load_from_buffer(0, 2, _SKIP_ONE), [0])),
    (get_cpu_attribute("gfx1100"), 32, 32, (0, load_from_buffer(12, 0, _SKIP_ONE), [0])),
    (get_cpu_attribute("gfx1100"), 32, 32, (0, load_from_buffer(6, 3, _HALVES), [1000, 0])),
    (
        get_cpu_attribute("gfx1250"),
        32,
        32,
        (0, load_from_buffer(12, 0, _SKIP_ONE), [1001, 1002, 0, 0]),
    ),
    (_FLUSHES, 32, 32, (1, call_ptx("add.f32 $0, $1, $1;"), [2])),
    (
        _FLUSHES,
        32,
        32,
        (0, call_float_intrinsic(f"nvvm.add.rn.f({_SUBNORMAL}, float 0.0)"), [1 << 19]),
    ),
    (
        _FLUSHES,
        32,
        32,
        (
            0,
            "%h = fptrunc float 0x3E70000000000000 to half\n%b = bitcast half %h to i16\n"
            "%r = zext i16 %b to i32",
            [1],
        ),
    ),
    ("", 32, 4, (0, call_ptx("match.all.sync.b32 $0, 7, -1;"), [15])),
]
# Unsupported operations whose names resemble supported ones.
UNSUPPORTED = [
    call_amdgcn("raw.buffer.load(<4 x i32> zeroinitializer, i32 0, i32 0, i32 0)"),
    call_ptx("multimem.st.global.u32 [$1], $1;"),
    call_ptx("s_barrier_wait 1"),
    "call void @llvm.amdgcn.s.barrier.wait(i16 -3)\n%r = or i32 0, 0",
    call_library(
        "i32 @_Z3dotDv4_cS_", "<4 x i8> splat (i8 1), <4 x i8> splat (i8 1)", "%r = or i32 %f, 0"
    ),
]


def launch_case(name, first_thread, body, attributes, subgroup_size, block_size, *options):
    """Writes a kernel around `body` to `name`.ll, and returns the result of its launch."""
    thread_id = "amdgcn.workitem.id" if "amdgcn" in body else "nvvm.read.ptx.sreg.tid"
    path = DIRECTORY / f"{name}.ll"
    path.write_text(f"""@shared = addrspace(3) global [64 x i32] undef
        @seven = constant i32 7
        declare float @_Z4powrff(float, float)
        declare i32 @__ocml_signbit_f32(float)
        declare i32 @_Z3dotDv4_cS_(<4 x i8>, <4 x i8>)
        define void @k(ptr %out) {attributes} {{
          %x = call i32 @llvm.{thread_id}.x()
          %active = icmp uge i32 %x, {first_thread}
          br i1 %active, label %body, label %end
        body:
          {body}
          %element = getelementptr i32, ptr %out, i32 %x
          store i32 %r, ptr %element
          br label %end
        end:
          ret void
        }}""")
    sizes = ["--grid=1", f"--block={block_size}", f"--subgroup-size={subgroup_size}"]
    return launch_kernel(path, *sizes, *options, np.arange(1000, 1064, dtype=np.int32))


def check_results():
    """Yields a message for each case whose results differ from the expected ones."""
    cases = [("", size, size, case) for cases, size in ((NVIDIA, 32), (AMD, 64)) for case in cases]
    for index, (*configuration, (first, body, expected)) in enumerate(cases + CONFIGURED_CASES):
        result = launch_case(f"case{index}", first, body, *configuration)
        actual = result.output or result.arrays[0][first:][: len(expected)].tolist()
        if result.exit_status or actual != expected:
            yield f"case{index}.ll: {body}\n  expected {expected}, got {actual}"


def check_unsupported():
    """Yields a message for each unsupported operation that is not rejected."""
    for index, body in enumerate(UNSUPPORTED):
        result = launch_case(f"unsupported{index}", 0, body, get_cpu_attribute("gfx1250"), 32, 32)
        if result.exit_status != 2 or "does not support" not in result.output:
            yield f"unsupported{index}.ll: {body}\n  expected an error, got: {result.output}"


def check_inactive_source_lane():
    """A DS instruction reads zero from an inactive lane, which is reported unless ignored."""
    for name, arguments in (("bpermute", "i32 0, i32 %x"), ("swizzle", "i32 %x, i32 0")):
        case = (name, 1, call_amdgcn(f"ds.{name}({arguments})"), "", 64, 64)
        assert "[inactive-lane]" in launch_case(*case).output, name
        assert launch_case(*case, "--ignore=inactive-lane").arrays[0][1] == 0, name


def check_dynamic_memory_size():
    body = (
        "%h = call ptr addrspace(4) @llvm.amdgcn.implicitarg.ptr()\n"
        "%a = getelementptr i8, ptr addrspace(4) %h, i32 120\n%r = load i32, ptr addrspace(4) %a"
    )
    result = launch_case("dynamic_size", 0, body, "", 64, 64, "--shared-bytes=48")
    assert result.arrays[0][0] == 48, result


def main():
    DIRECTORY.mkdir(parents=True, exist_ok=True)
    check_inactive_source_lane()
    check_dynamic_memory_size()
    return "\n".join([*check_results(), *check_unsupported()]) or None


if __name__ == "__main__":
    sys.exit(main())
