"""Runs the functions and kernels of a PTX module with `gpusafe run`.

    module = Module(ptx)
    module.run_calls([Call("shift", (1, 4)), Call("shift", (1, 64))])  # The values 16 and 0.

A value is its bit pattern, as a Python integer. The command returns only arrays, so calls go
through a generated kernel that passes the arguments and stores the results.
"""

import json
import re
import subprocess
import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from bench.tools import BenchError

_HEADER = re.compile(r"\.(?:func|entry)\s*(?:\(([^()]*)\))?\s*([\w$]+)\s*\(([^()]*)\)")
_DECLARATION = r"(?:\.align (\d+) )?\.[bfsu](\d+) [^\[,;=]*?{name}(?:\[(\d+)\])?\s*(?:[,;=]|$)"
_KERNEL_NAME = "generated_kernel"


class KernelReport(BenchError):
    """The interpreter reported a fault, such as an access out of bounds."""


@dataclass(frozen=True)
class Pointer:
    """The address of a byte in one of the buffers of a call."""

    buffer_index: int
    offset: int = 0


@dataclass(frozen=True)
class Call:
    """An argument is a bit pattern, a pointer, or the name of a symbol, for its address."""

    function: str
    arguments: tuple[int | Pointer | str, ...] = ()
    buffers: tuple[bytes, ...] = ()


@dataclass(frozen=True)
class CallResult:
    """`value` is None if the function has no result. A narrow scalar has 32 bits, as in PTX."""

    value: int | None
    buffers: tuple[bytes, ...]


@dataclass(frozen=True)
class Variable:
    alignment: int
    element_size: int
    length: int | None  # None for a scalar.

    @staticmethod
    def from_match(match: re.Match[str]) -> "Variable":
        alignment, width, length = match.groups()
        size = int(width) // 8
        return Variable(int(alignment or size), size, int(length) if length else None)

    @property
    def size(self) -> int:
        return self.element_size * (self.length or 1)

    def declare_parameter(self, name: str) -> str:
        extent = f"[{self.length}]" if self.length else ""
        return f".param .align {self.alignment} .b{8 * self.element_size} {name}{extent};"


def _parse_parameters(text: str) -> list[Variable]:
    matches = re.finditer(_DECLARATION.format(name=r"\w+"), text.strip())
    return [Variable.from_match(match) for match in matches]


def _write_npy(path: Path, data: bytes) -> None:
    header = repr({"descr": "|u1", "fortran_order": False, "shape": (len(data),)})
    path.write_bytes(b"\x93NUMPY\x01\x00\x76\x00" + f"{header:117}\n".encode() + data)


class Module:
    def __init__(self, ptx: str, records_profile: bool = False):
        self.ptx = ptx
        self.records_profile = records_profile
        # The results and the parameters of each function.
        self.signatures = {
            name: (_parse_parameters(results), _parse_parameters(parameters))
            for results, name, parameters in _HEADER.findall(ptx)
        }
        # What `--profile` wrote for the last run.
        self.profile: dict[str, object] = {}

    def launch(
        self, kernel: str, arguments: Sequence[int | bytes], block: str = "1", appended: str = ""
    ) -> list[int | bytes]:
        """Runs one block of `kernel`, and returns `arguments` as it leaves them."""
        with tempfile.TemporaryDirectory() as directory_name:
            directory = Path(directory_name)
            (directory / "module.ptx").write_text(f"{self.ptx}\n{appended}")
            command = ["gpusafe", "run", "module.ptx", "--kernel", kernel, "--grid", "1"]
            command += ["--block", block, "--save", "saved"]
            if self.records_profile:
                command += ["--profile", "profile.json"]
            for index, argument in enumerate(arguments):
                if isinstance(argument, bytes):
                    _write_npy(directory / f"{index}.npy", argument)
                command.append(f"{index}.npy" if isinstance(argument, bytes) else str(argument))
            result = subprocess.run(command, cwd=directory, capture_output=True, text=True)
            if result.returncode:
                raise (KernelReport if result.returncode == 1 else BenchError)(result.stderr)
            if self.records_profile:
                self.profile = json.loads((directory / "profile.json").read_text())
            return [
                (directory / f"saved/arg{index}.npy").read_bytes()[-len(argument) :]
                if isinstance(argument, bytes)
                else argument
                for index, argument in enumerate(arguments)
            ]

    def _run_body(self, body: Iterator[str], buffers: list[bytes]) -> list[bytes]:
        """Runs `body`, in which the register `%bufferN` holds the address of `buffers[N]`."""
        indices = range(len(buffers))
        parameters = ", ".join(f".param .u64 .ptr buffer{index}" for index in indices)
        lines = [
            f".visible .entry {_KERNEL_NAME}({parameters}) {{",
            f".reg .b64 %word, %buffer<{len(buffers)}>;",
            *(f"ld.param.b64 %buffer{index}, [buffer{index}];" for index in indices),
            *body,
            "ret;\n}\n",
        ]
        results = self.launch(_KERNEL_NAME, buffers, appended="\n".join(lines))
        return [result for result in results if isinstance(result, bytes)]

    def _generate_call(self, call: Call, first_buffer: int) -> Iterator[str]:
        """The result goes to the buffer that follows those of `call`."""
        results, parameters = self.signatures[call.function]
        yield "{"
        for index, (parameter, argument) in enumerate(zip(parameters, call.arguments, strict=True)):
            yield parameter.declare_parameter(f"argument{index}")
            if isinstance(argument, int):
                step = min(parameter.element_size, 8)
                for offset in range(0, parameter.size, step):
                    part = (argument >> 8 * offset) % 256**step
                    yield f"st.param.b{8 * step} [argument{index}+{offset}], {part};"
                continue
            if isinstance(argument, Pointer):
                base = f"%buffer{first_buffer + argument.buffer_index}"
                yield f"add.s64 %word, {base}, {argument.offset};"
            else:
                yield f"mov.b64 %word, {argument};"
            yield f"st.param.b64 [argument{index}], %word;"
        arguments = ", ".join(f"argument{index}" for index in range(len(parameters)))
        yield from (result.declare_parameter("result") for result in results)
        yield f"call {'(result), ' if results else ''}{call.function}, ({arguments});"
        for result in results:
            output = f"%buffer{first_buffer + len(call.buffers)}"
            step = min(result.element_size, 8)
            for offset in range(0, result.size, step):
                yield f"ld.param.b{8 * step} %word, [result+{offset}];"
                yield f"st.global.b{8 * step} [{output}+{offset}], %word;"
        yield "}"

    def run_calls(self, calls: Sequence[Call]) -> list[CallResult]:
        """Runs `calls` in order, in one thread of one process."""
        buffers: list[bytes] = []
        starts = []
        for call in calls:
            starts.append(len(buffers))
            results, _ = self.signatures[call.function]
            buffers += [*call.buffers, bytes(results[0].size if results else 1)]
        body = (
            line
            for call, start in zip(calls, starts, strict=True)
            for line in self._generate_call(call, start)
        )
        buffers = self._run_body(body, buffers) if calls else []
        call_results = []
        for call, start in zip(calls, starts, strict=True):
            *outputs, value = buffers[start : start + len(call.buffers) + 1]
            has_result = bool(self.signatures[call.function][0])
            bits = int.from_bytes(value, "little") if has_result else None
            call_results.append(CallResult(bits, tuple(outputs)))
        return call_results

    def read_variable(self, name: str) -> bytes:
        """Returns the initial bytes of the global or constant variable `name`."""
        pattern = _DECLARATION.format(name=rf"\b{re.escape(name)}")
        matches = (re.search(pattern, line) for line in self.ptx.splitlines())
        declaration = next(match for match in matches if match)
        size = Variable.from_match(declaration).size
        space = "const" if ".const " in declaration.string else "global"
        body = (
            f"ld.{space}.b8 %word, [{name}+{offset}]; st.global.b8 [%buffer0+{offset}], %word;"
            for offset in range(size)
        )
        return self._run_body(body, [bytes(size)])[0]
