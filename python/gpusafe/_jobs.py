"""`compile`, `optimize`, `check` and `run`, over the jobs of the C API."""

from __future__ import annotations

import json
import os
import threading
import warnings
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, Literal, Protocol, overload

from ._diagnostics import (
    Diagnostic,
    FatalError,
    Finding,
    InputError,
    KernelError,
    KernelWarning,
    Location,
    Note,
)

if TYPE_CHECKING:
    from typing_extensions import Unpack

    from ._arguments import Argument

    # A stub that the build generates from the driver's option table.
    from ._mlir_libs._options import CheckOptions, CompileOptions, OptimizeOptions, RunOptions


class _HasOperation(Protocol):
    """A module or an op of any package's MLIR bindings."""

    @property
    def operation(self) -> Any: ...


Source = str | bytes | bytearray | memoryview | os.PathLike[str] | _HasOperation
_MODULE_NAME = "<module>"
_SIGNAL_POLL_SECONDS = 0.1


@dataclass(frozen=True)
class SourceText:
    """A snapshot of a source, which later changes to its file or module do not affect."""

    text: bytes
    name: bytes
    # Only a module of another package has this second form.
    generic_text: bytes | None


def _decode(text: bytes) -> str:
    return text.decode(errors="replace")


def _read_source(source: Source | SourceText, generic: bool = False) -> tuple[bytes, bytes]:
    """Returns the bytes of `source`, and its name in diagnostics.

    Another package's module is printed in custom syntax unless `generic` is set, because custom
    syntax omits default values, and with them the attributes that a newer MLIR has added.
    """
    if isinstance(source, SourceText):
        return (source.generic_text if generic else None) or source.text, source.name
    if isinstance(source, str):
        if "\n" not in source and os.path.isfile(source):
            raise InputError(f"a str is the IR itself; for the file, pass pathlib.Path({source!r})")
        return source.encode(errors="surrogateescape"), b"<string>"
    if isinstance(source, bytes | bytearray | memoryview):
        return bytes(source), b"<bytes>"
    if isinstance(source, os.PathLike):
        with open(source, "rb") as file:
            return file.read(), os.fsencode(source)
    op = getattr(source, "operation", None)
    if op is None or not hasattr(op, "get_asm"):
        raise TypeError(
            f"a source is text, bytes, a path or an MLIR module, not {type(source).__name__}"
        )
    # A nested op needs a local scope: only a top-level op is printed with its alias definitions.
    text = op.get_asm(
        binary=True,
        enable_debug_info=True,
        print_generic_op_form=generic or not _is_foreign(source),
        use_local_scope=op.parent is not None,
    )
    return text, _MODULE_NAME.encode()


def _is_foreign(source: Source | SourceText) -> bool:
    """Whether `source` is a module of another package, which has an MLIR of its own."""
    if isinstance(source, SourceText):
        return source.generic_text is not None
    op = getattr(source, "operation", None)
    return op is not None and not type(op).__module__.startswith(f"{__package__}.")


def create_snapshot(source: Source) -> SourceText:
    generic_text = _read_source(source, generic=True)[0] if _is_foreign(source) else None
    return SourceText(*_read_source(source), generic_text)


def format_option(value: object) -> str:
    if isinstance(value, os.PathLike):
        return os.fsdecode(value)
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, Mapping):
        return ";".join(f"{key}={format_option(item)}" for key, item in value.items())
    if isinstance(value, Iterable) and not isinstance(value, str):
        return ",".join(map(str, value))
    return str(value)


class Job:
    """One call of `action`. An option whose value is None keeps its default."""

    def __init__(
        self,
        action: str,
        source: Source | SourceText,
        options: Mapping[str, object],
        function_name: str = "",
    ) -> None:
        # Loading LLVM is most of the time of a first call, and the commands need none of it.
        from ._mlir_libs import _gpusafe

        self.action = _gpusafe.Action[action]
        names = {name.replace("-", "_"): name for name, _, _ in _gpusafe.get_options(self.action)}
        for keyword in options:
            if keyword not in names:
                caller = function_name or action.lower()
                raise TypeError(f"{caller}() got an unexpected keyword argument {keyword!r}")
        self.source = source
        self.native = _gpusafe.Job(*_read_source(source))
        self.native.set_option(b"recover", b"true")
        for keyword, value in options.items():
            if value is not None:
                self.native.set_option(names[keyword].encode(), os.fsencode(format_option(value)))

    def execute_native(self) -> str:
        """Returns the status. A signal handler's exception, as for Ctrl-C, cancels a run."""
        if self.action.name != "RUN":
            return self.native.execute(self.action).name
        # Python handles signals only in the main thread, and not during a native call.
        statuses: list[str] = []
        is_finished = threading.Event()

        def execute_and_notify() -> None:
            try:
                statuses.append(self.native.execute(self.action).name)
            finally:
                is_finished.set()

        try:
            threading.Thread(target=execute_and_notify).start()
            # The timeout covers a signal that another thread receives.
            while not is_finished.wait(_SIGNAL_POLL_SECONDS):
                pass
        except BaseException:
            self.native.cancel()
            raise
        return statuses[0]

    def get_diagnostics(self) -> list[Diagnostic]:
        diagnostics: list[Diagnostic] = []
        for level, file, line, column, text in self.native.get_diagnostics():
            severity = ("error", "warning", "note", "remark")[level]
            message, location = _decode(text), Location(os.fsdecode(file), line, column)
            if severity == "note" and diagnostics:
                notes = (*diagnostics[-1].notes, Note(message, location))
                diagnostics[-1] = replace(diagnostics[-1], notes=notes)
            else:
                diagnostics.append(Diagnostic(severity, message, location, ()))
        return diagnostics

    def retry_in_generic_form(self) -> str:
        """Executes again after a syntax error, and returns the new status.

        An op of a dialect that only the host has can be parsed only in generic form.
        """
        location = self.get_diagnostics()[0].location
        if location.file != _MODULE_NAME or not location.line:
            return "BAD_INPUT"
        self.native.set_source(*_read_source(self.source, generic=True))
        return self.execute_native()

    def execute(self, issues_warnings: bool = True) -> bytes:
        """Returns the output, or raises. The findings of `check` neither raise nor warn."""
        status = self.execute_native()
        if status == "BAD_INPUT" and _is_foreign(self.source):
            status = self.retry_in_generic_form()
        if self.action.name == "RUN":
            print(_decode(self.native.get_output()), end="")
        errors = {"BAD_INPUT": InputError, "FATAL_ERROR": FatalError, "KERNEL_ERROR": KernelError}
        if self.action.name == "CHECK" and status in ("SUCCESS", "KERNEL_ERROR"):
            return self.native.get_output()
        if status in errors:
            message = _decode(self.native.get_messages()).rstrip()
            raise errors[status](message, self.get_diagnostics())
        for diagnostic in self.get_diagnostics() if issues_warnings else ():
            warnings.warn(str(diagnostic), KernelWarning, stacklevel=3)
        return self.native.get_output()


@overload
def compile(
    source: Source,
    target: str,
    emit: Literal["mlir", "llvm", "asm"] = "asm",
    **options: Unpack[CompileOptions],
) -> str: ...
@overload
def compile(
    source: Source, target: str, emit: Literal["bin"], **options: Unpack[CompileOptions]
) -> bytes: ...
def compile(
    source: Source, target: str, emit: str = "asm", **options: Unpack[CompileOptions]
) -> str | bytes:
    """Compiles for a target such as "sm_90", "gfx942", "vulkan" or "host".

    `options` are those of `gpusafe compile`, such as opt_level=2, check=False or repair=True.
    Returns text, or bytes for emit="bin". Raises KernelError if the checker finds an error.
    """
    code = Job("COMPILE", source, {"target": target, "emit": emit, **options}).execute()
    return code if emit == "bin" else _decode(code)


def optimize(source: Source, target: str, **options: Unpack[OptimizeOptions]) -> str:
    """Applies GpuSafe's passes and lowers its ops, and returns MLIR text for a host compiler.

    `options` are those of `compile` that apply before code generation. `locations` defaults to
    True for a module, and to False for text, bytes and files.
    """
    if options.get("locations") is None:
        options["locations"] = hasattr(source, "operation")
    return _decode(Job("OPTIMIZE", source, {"target": target, **options}).execute())


def check(
    source: Source, target: str | None = None, **options: Unpack[CheckOptions]
) -> list[Finding]:
    """Finds the collectives that only some of their threads reach.

    `options` are those of `gpusafe check`, such as block_size=(16, 16).
    """
    report = json.loads(Job("CHECK", source, {"target": target, **options}).execute())
    return [
        Finding(
            finding["severity"],
            finding["message"],
            Location(**finding["location"]),
            tuple(
                Note(note["message"], Location(**note["location"]), note["kind"])
                for note in finding["notes"]
            ),
            finding["rule"],
            Location(**finding["branch"]),
            tuple(finding["kernels"]),
        )
        for finding in report["findings"]
    ]


def run(
    source: Source,
    *arguments: Argument,
    tables: Collection[int] = (),
    against: Source | None = None,
    **options: Unpack[RunOptions],
) -> list[Any]:
    """Runs a kernel or a host function in the interpreter. Returns the arguments, then any results.

    `options` are those of `gpusafe run`, such as grid=4 or block=(16, 16). The kernel writes its
    NumPy arrays in place; after an exception they are unchanged. `tables` has the indices of the
    arrays that a pointer parameter takes as a table of buffers.
    """
    from ._arguments import KernelArguments

    job = Job("RUN", source, options)
    if against is not None:
        job.native.set_other_version(*_read_source(against))
    kernel_arguments = KernelArguments(job.native, arguments, tables)
    job.execute()
    kernel_arguments.write_back()
    return [*arguments, *kernel_arguments.read_results()]
