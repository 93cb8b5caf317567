"""Unit tests of the benchmark's instruction counter and of its check of values in PTX."""

import unittest

from bench.instructions import Isa, Kind, classify
from bench.listing import Listing, parse
from bench.measure import Pair
from bench.ptx_runner import Call, Module
from bench.tools import BenchError
from bench.witness import find_violated_witnesses, parse_witnesses

INSTRUCTIONS = {
    (Isa.SASS, Kind.WORK): [
        "SHF.L.U32 R4, R4, R5, RZ",
        "IMAD.MOV.U32 R3, RZ, RZ, -0x1",
        "IMAD.MOV.U32 R3, RZ, RZ, RZ",
        "IMAD.MOV R3, RZ, RZ, -R5",
        "MOV R1, c[0x0][0x28]",
        "@P0 MOV R4, R5",
        "@P0 EXIT",
    ],
    (Isa.SASS, Kind.COPY): [
        "MOV R4, R5",
        "IMAD.MOV.U32 R5, RZ, RZ, R6.reuse",
        "IMAD.U32 R2, RZ, RZ, UR4",
    ],
    (Isa.SASS, Kind.OVERHEAD): ["RET.ABS.NODEC R20 0x0", "EXIT", "NOP"],
    (Isa.PTX, Kind.WORK): ["mov.u32 %r1, %tid.x", "mov.b32 %r1, -1", "mov.b64 {%r1, %r2}, %rd1"],
    (Isa.PTX, Kind.COPY): ["mov.b64 %rd2, %rd1"],
    (Isa.PTX, Kind.OVERHEAD): ["ret"],
    (Isa.GCN, Kind.WORK): [
        "v_mov_b32_e32 v0, 0",
        "s_mov_b64 s[0:1], exec",
        "v_mov_b32_dpp v0, v1 row_shr:1",
        "v_dual_mov_b32 v0, v2 :: v_dual_mul_f32 v1, v1, v3",
        "s_setpc_b64 s[16:17]",
        "s_barrier",
    ],
    (Isa.GCN, Kind.COPY): [
        "v_mov_b32_e32 v0, s1",
        "v_mov_b16_e32 v0.l, v1.h",
        "v_mov_b64_e32 v[0:1], v[2:3]",
        "v_dual_mov_b32 v0, v2 :: v_dual_mov_b32 v1, v3",
    ],
    (Isa.GCN, Kind.OVERHEAD): [
        "s_waitcnt vmcnt(0)",
        "s_wait_loadcnt_dscnt 0x0",
        "s_delay_alu instid0(VALU_DEP_2)",
        "s_nop 1",
        "s_setpc_b64 s[30:31]",
        "s_endpgm",
    ],
    (Isa.X86, Kind.WORK): [
        "movl $1, %eax",
        "movl (%rdi), %eax",
        "movzbl %dil, %eax",
        "movq %xmm0, %rax",
        "movss %xmm1, %xmm0",
    ],
    (Isa.X86, Kind.COPY): ["movl %esi, %ecx", "vmovaps %ymm1, %ymm0"],
    (Isa.X86, Kind.OVERHEAD): ["retq"],
    (Isa.AARCH64, Kind.WORK): ["mov w8, #1", "mov w0, wzr", "mov v0.s[1], w8", "fmov s0, w0"],
    (Isa.AARCH64, Kind.COPY): ["mov x0, x1", "mov v0.16b, v1.16b", "fmov s0, s1"],
    (Isa.AARCH64, Kind.OVERHEAD): ["ret"],
}

SASS = """
.text.first:
        /*0000*/                   MOV R0, R4 ;
.L_x_0:
        /*0010*/                   IADD3 R0, R0, -0x1, RZ ;
        /*0020*/               @P0 BRA `(.L_x_0);
        /*0030*/                   RET.ABS.NODEC R20 0x0 ;
.L_x_1:
        /*0040*/                   BRA `(.L_x_1);
        /*0050*/                   NOP;
.text.second:
        /*0000*/                   EXIT ;
"""

PTX = """
.version 8.0
.target sm_90
.address_size 64
.extern .func declared
(
\t.param .b32 declared_param_0
)
;
.visible .func  (.param .b64 func_retval0) shift(
\t.param .b64 shift_param_0,
\t.param .b64 shift_param_1
)                                       // @shift
{
\t.reg .b32 \t%r<2>;
\t.reg .b64 \t%rd<4>;
// %bb.0:
\tld.param.b64 \t%rd1, [shift_param_0];
\t// begin inline asm
\t{ .reg .b32 unused; ld.param.b32 %r1, [shift_param_1]; }
\t// end inline asm
$L__BB0_1:
\tshl.b64 \t%rd2, %rd1, %r1;
\tst.param.b64 \t[func_retval0], %rd2;
\tret;
}
"""

GCN = """
\t.type\tkernel,@function
kernel:                                 ; @kernel
; %bb.0:
\t;;#ASMSTART
\tv_mul_legacy_f32 v0, v0, v1
\t;;#ASMEND
.LBB0_1:                                ; %loop
\tv_mov_b32_e32 v1, v0
\ts_endpgm
\t.section\t.rodata,"a",@progbits
\t.amdhsa_kernel kernel
\t.end_amdhsa_kernel
.Lfunc_end0:
; NumVgprs: 2
"""


def count_instructions(text: str, isa: Isa) -> dict[str, tuple[int, int]]:
    return {name: (f.count, f.count_with_copies) for name, f in parse(text, isa).items()}


class InstructionCountTest(unittest.TestCase):
    def test_each_instruction_has_its_kind(self) -> None:
        for (isa, kind), instructions in INSTRUCTIONS.items():
            for instruction in instructions:
                with self.subTest(instruction):
                    self.assertIs(classify(instruction, isa), kind)

    def test_sass_counts_a_loop_but_not_the_padding(self) -> None:
        self.assertEqual(count_instructions(SASS, Isa.SASS), {"first": (2, 3), "second": (0, 0)})

    def test_ptx_counts_inline_assembly_but_no_declaration(self) -> None:
        self.assertEqual(count_instructions(PTX, Isa.PTX), {"shift": (4, 4)})

    def test_gcn_counts_inline_assembly_and_registers(self) -> None:
        self.assertEqual(count_instructions(GCN, Isa.GCN), {"kernel": (1, 2)})
        self.assertEqual(parse(GCN, Isa.GCN)["kernel"].registers, 2)

    def test_ratio_of_an_empty_function_is_finite(self) -> None:
        pair = Pair(Listing(Isa.X86, ("notl %eax", "negl %eax")), Listing(Isa.X86, ("retq",)))
        self.assertEqual(pair.ratio, 2)


class WitnessTest(unittest.TestCase):
    def matches_witness(self, values: str, ptx: str = PTX) -> bool:
        case = f"// Must fold: {values}.\nfunc.func @shift(%x: i64, %n: i64) -> i64 {{"
        (witness,) = parse_witnesses(case)
        return not find_violated_witnesses([witness], ptx)

    def test_shift_amount_is_clamped(self) -> None:
        self.assertTrue(self.matches_witness("x=-1, n=63 gives -9223372036854775808"))
        self.assertTrue(self.matches_witness("x=5, n=64 gives 0"))

    def test_lost_high_half_of_the_amount_is_found(self) -> None:
        self.assertFalse(self.matches_witness("x=5, n=4294967296 gives 0"))

    def test_arithmetic(self) -> None:
        expected = {
            "shr.s32 %r1, -8, 99": 0xFFFFFFFF,
            "shr.u32 %r1, -8, 28": 0xF,
            "shf.l.clamp.b32 %r1, 7, 1, 33": 7,
            "shf.l.wrap.b32 %r1, 7, 1, 33": 2,
            "shf.r.clamp.b32 %r1, 16, 1, 4": 0x10000001,
            "bmsk.clamp.b32 %r1, 4, 40": 0xFFFFFFF0,
            "szext.clamp.u32 %r1, -1, 4": 0xF,
            "szext.clamp.s32 %r1, 8, 4": 0xFFFFFFF8,
            "min.u32 %r1, -1, 64": 64,
            "min.s32 %r1, -1, 64": 0xFFFFFFFF,
            "mov.b64 {_, %r1}, 0x500000003": 5,
        }
        functions = "".join(
            f".func (.param .b32 result) compute{index}() {{ .reg .b32 %r1;"
            f" {instruction}; st.param.b32 [result], %r1; ret; }}\n"
            for index, instruction in enumerate(expected)
        )
        calls = [Call(f"compute{index}") for index in range(len(expected))]
        values = [result.value for result in Module(PTX + functions).run_calls(calls)]
        self.assertEqual(dict(zip(expected, values, strict=True)), expected)

    def test_unknown_instruction_is_refused(self) -> None:
        with self.assertRaisesRegex(BenchError, "unknown instruction 'rotate.b64'"):
            self.matches_witness("x=5, n=64 gives 0", PTX.replace("shl.b64", "rotate.b64"))


if __name__ == "__main__":
    unittest.main()
