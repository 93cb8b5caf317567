"""Maps a `--target` name to its triple."""

from dataclasses import dataclass
from enum import Enum

from bench.tools import BenchError


class Family(Enum):
    """A back end. The value is its triple."""

    NVIDIA = "nvptx64-nvidia-cuda"
    AMD = "amdgcn-amd-amdhsa"
    X86 = "x86_64-unknown-linux-gnu"
    AARCH64 = "aarch64-unknown-linux-gnu"


_PREFIXES = {
    Family.NVIDIA: ("sm_",),
    Family.AMD: ("gfx",),
    Family.X86: ("x86-64", "znver", "skylake", "icelake", "sapphirerapids"),
    Family.AARCH64: ("neoverse-", "cortex-"),
}


@dataclass(frozen=True)
class Target:
    cpu: str
    family: Family

    @property
    def triple(self) -> str:
        return self.family.value

    @staticmethod
    def from_name(cpu: str) -> "Target":
        for family, prefixes in _PREFIXES.items():
            if cpu.startswith(prefixes):
                return Target(cpu, family)
        expected = ", ".join(f"{prefix}*" for prefixes in _PREFIXES.values() for prefix in prefixes)
        raise BenchError(f"unknown target '{cpu}'; use one of {expected}")


SM_90 = Target.from_name("sm_90")
GFX942 = Target.from_name("gfx942")
GFX1100 = Target.from_name("gfx1100")
