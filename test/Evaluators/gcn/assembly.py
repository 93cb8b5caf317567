"""Parses the assembly that LLVM's AMDGPU back end prints."""

import re
from dataclasses import dataclass, field
from functools import cache


class UnsupportedError(Exception):
    """The assembly has an instruction or an operand that the evaluator does not model."""


@dataclass(frozen=True)
class Operand:
    """Consecutive 32-bit registers, or else a constant or a label in `text`."""

    text: str
    registers: tuple[str, ...] = ()
    half: int | None = None  # 0 for v0.l, 1 for v0.h
    negate: bool = False
    absolute: bool = False
    sign_extend: bool = False


@dataclass
class Instruction:
    text: str
    opcode: str  # without the encoding's suffix
    operands: list[Operand]
    modifiers: dict[str, str] = field(default_factory=dict)
    second: "Instruction | None" = None  # the other half of a VOPD pair

    def get_flags(self, name, default=0):
        """Returns the bits of a modifier such as op_sel:[0,1], padded with `default`."""
        bits = [int(bit) for bit in re.findall(r"\d", self.modifiers.get(name, ""))]
        return bits + [default] * (4 - len(bits))


SPECIAL_REGISTERS = {
    "vcc": ("vcc_lo", "vcc_hi"),
    "exec": ("exec_lo", "exec_hi"),
    "null": ("null", "null"),
    "src_scc": ("scc",),
} | {name: (name,) for name in ["vcc_lo", "vcc_hi", "exec_lo", "exec_hi", "m0", "scc"]}

# These only delay execution.
IGNORED_PREFIXES = ("s_wait", "s_nop", "s_delay_alu", "s_clause", "s_inst_prefetch", "s_set_inst")


@cache
def parse_operand(text):
    negate = bool(re.match(r"-[a-z|]|neg\(", text))
    absolute = "|" in text or "abs(" in text
    sign_extend = "sext(" in text
    core = re.sub(r"^-(?=[a-z|])|(neg|abs|sext)\(|[|)]", "", text)
    registers, half = SPECIAL_REGISTERS.get(core, ()), None
    if match := re.fullmatch(r"([vsa]\d+)(?:\.([lh]))?", core):
        registers = (match[1],)
        half = "lh".index(match[2]) if match[2] else None
    elif match := re.fullmatch(r"([vsa])\[(\d+):(\d+)\]", core):
        registers = tuple(f"{match[1]}{i}" for i in range(int(match[2]), int(match[3]) + 1))
    return Operand(core, registers, half, negate, absolute, sign_extend)


@cache
def parse_instruction(text):
    if "::" in text:
        first, second = (parse_instruction(part.strip()) for part in text.split("::"))
        return Instruction(text, first.opcode, first.operands, first.modifiers, second)
    mnemonic, _, rest = text.partition(" ")
    opcode = re.sub(r"_(e32|e64|sdwa)$", "", mnemonic).replace("v_dual_", "v_")
    *operands, last = rest.split(", ")
    last, *modifiers = last.split() or [""]
    return Instruction(
        text,
        opcode,
        [parse_operand(operand) for operand in [*operands, last] if operand],
        dict(modifier.partition(":")[::2] for modifier in modifiers),
    )


def split_functions(text):
    """Returns the text of each function's body, by name."""
    pattern = r'^"?([^\s".][^\s"]*)"?:[^\n]*\n(.*?)^\s*\.size\s'
    return dict(re.findall(pattern, text, re.MULTILINE | re.DOTALL))


def parse_function(body):
    """Returns the instructions in `body`, and the index of the instruction at each label."""
    instructions, labels = [], {}
    for line in body.splitlines():
        line = line.partition(";")[0].strip()
        if line.endswith(":"):
            labels[line[:-1]] = len(instructions)
        elif line and not line.startswith((".", *IGNORED_PREFIXES)):
            instructions.append(parse_instruction(line))
    return instructions, labels
