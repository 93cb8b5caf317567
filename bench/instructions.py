"""The counting rule: which instructions are work, which are copies, and which are neither."""

import re
from enum import Enum, auto


class Isa(Enum):
    SASS = auto()
    PTX = auto()
    GCN = auto()
    X86 = auto()
    AARCH64 = auto()


class Kind(Enum):
    WORK = auto()
    # An unconditional move from one register to another. In a function this small it serves the
    # calling convention, and goes when the function is inlined. Loading a constant is work.
    COPY = auto()
    # An unconditional return, padding, a wait or a scheduling hint.
    OVERHEAD = auto()


_OVERHEAD = {
    Isa.SASS: r"(RET|EXIT|NOP|DEPBAR)\b.*",
    Isa.PTX: r"ret|exit",
    Isa.GCN: (
        r"s_setpc_b64 s\[30:31\]|s_sendmsg sendmsg\(MSG_DEALLOC_VGPRS\)"
        r"|s_(endpgm|nop|code_end|wait\w+|delay_alu|clause|set_inst_prefetch_distance)\b.*"
    ),
    Isa.X86: r"retq?|nop\w*\b.*",
    Isa.AARCH64: r"ret|nop",
}

_GCN_REGISTER = r"([vsa](\d+(\.[lh])?|\[\d+:\d+\]))"
_GCN_MOVE = (
    r"([vs]_mov_b(16|32|64)(_e32|_e64)?|v_dual_mov_b32|v_accvgpr_(read|write|mov)_b32)"
    rf" {_GCN_REGISTER}, {_GCN_REGISTER}"
)
_COPY = {
    Isa.SASS: r"(U?MOV U?R\d+,|IMAD(\.MOV)?(\.U32)? R\d+, RZ, RZ,) U?R\d+(\.reuse)?",
    Isa.PTX: r"mov\.\w+ %[a-z]+\d+, %(r|rs|rd|rq|f|fd|p)\d+",
    Isa.GCN: rf"{_GCN_MOVE}( :: {_GCN_MOVE})?",
    Isa.X86: r"mov[bwlq] %[^xyz]\w+, %[^xyz]\w+|v?mov(ap[sd]|dqa\d*) %[xyz]mm\d+, %[xyz]mm\d+",
    Isa.AARCH64: (
        r"mov [wx]\d+, [wx]\d+|mov v\d+\.(8|16)b, v\d+\.(8|16)b|mov z\d+\.d, z\d+\.d"
        r"|fmov [hsd]\d+, [hsd]\d+"
    ),
}


def classify(instruction: str, isa: Isa) -> Kind:
    """`instruction` has single spaces, and no comment or closing semicolon."""
    if re.fullmatch(_OVERHEAD[isa], instruction):
        return Kind.OVERHEAD
    if re.fullmatch(_COPY[isa], instruction):
        return Kind.COPY
    return Kind.WORK
