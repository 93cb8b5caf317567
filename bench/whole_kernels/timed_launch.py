"""The description of a launch that the hardware suite times, which its prepare step saves."""

import json
from dataclasses import asdict, dataclass
from pathlib import Path

from bench.whole_kernels.launch import Launch

GROUP = "kernels"
OURS, NO_MANIFEST, STOCK, NVCC, PYTORCH = "ours", "no manifest", "stock", "nvcc", "PyTorch"
# Two copies between device buffers that move `TimedLaunch.traffic_bytes`. The faster one counts.
MEMCPY = "memcpy"
COPIES = (MEMCPY, "copy kernel")


@dataclass(frozen=True)
class TimedLaunch:
    launch: Launch
    # The path of the kernel's manifest, relative to the suite. All builds have its parameters.
    manifest: str
    # Whether the source specifies every bit of the results.
    is_exact: bool
    # Whether float atomics add in any order. The inputs are then such that every sum is exact.
    has_float_atomics: bool
    # The fewest bytes that the kernel must read and write, or 0 if memory does not bound it.
    traffic_bytes: int

    @property
    def name(self) -> str:
        return f"{self.launch.kernel}.{self.launch.size_label}"

    def save(self, suite_directory: Path) -> None:
        (suite_directory / GROUP / f"{self.name}.json").write_text(json.dumps(asdict(self)))

    @classmethod
    def load(cls, suite_directory: Path, name: str) -> "TimedLaunch":
        path = suite_directory / GROUP / f"{name}.json"
        try:
            fields = json.loads(path.read_text())
            return cls(**fields | {"launch": Launch.from_json(fields["launch"])})
        except (AttributeError, KeyError, TypeError, ValueError) as error:
            raise ValueError(f"{path} is malformed: {error!r}") from None
