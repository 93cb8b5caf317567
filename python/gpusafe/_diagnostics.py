"""What GpuSafe reports, as data and as exceptions."""

from collections.abc import Sequence
from dataclasses import dataclass


@dataclass(frozen=True)
class Location:
    """A location in a source file. An empty file, or a line or column of 0, is unknown."""

    file: str
    line: int
    column: int

    def __str__(self) -> str:
        return f"{self.file or '<unknown>'}:{self.line}:{self.column}"


@dataclass(frozen=True)
class Note:
    """In a finding, its kind is "call", "branch", "source" or "cure"."""

    message: str
    location: Location
    kind: str = ""

    def __str__(self) -> str:
        return f"{self.location}: note: {self.message}"


@dataclass(frozen=True)
class Diagnostic:
    """Its severity is "error", "warning" or "remark"."""

    severity: str
    message: str
    location: Location
    notes: tuple[Note, ...]

    def _format_message(self) -> str:
        return self.message

    def __str__(self) -> str:
        first = f"{self.location}: {self.severity}: {self._format_message()}"
        return "\n".join([first, *map(str, self.notes)])


@dataclass(frozen=True)
class Finding(Diagnostic):
    """A collective, at `location`, and a branch that only some of its threads take.

    Its rule is "divergent-collective", "early-exit" or "unproven". With the rule
    "nonuniform-index", it is instead a shader's resource whose index lacks its annotation.
    """

    rule: str
    branch: Location
    kernels: tuple[str, ...]

    def _format_message(self) -> str:
        return f"{self.message} [{self.rule}]"


class Error(Exception):
    """A failure. It prints as the `gpusafe` command would print its diagnostics."""

    def __init__(self, message: str, diagnostics: Sequence[Diagnostic] = ()) -> None:
        super().__init__(message)
        self.diagnostics = tuple(diagnostics)


class InputError(Error, ValueError):
    """The source, an option or an argument is invalid, or a toolkit is missing."""


class KernelError(Error):
    """The checker or the interpreter found an error in the kernel."""


class FatalError(Error):
    """LLVM had a fatal error, or crashed. Later calls are not affected."""


class KernelWarning(UserWarning):
    """A warning about a kernel, or a remark, from a call that succeeded."""
