"""usage: write_stubs.py PACKAGE_DIRECTORY

Writes the type stubs of the built package: one beside each extension module, and `_options.pyi`,
which declares the keyword arguments of each function from the driver's option table.
"""

import importlib
import sys
from pathlib import Path

from nanobind import stubgen

# By `OptionKind`. The braces stand for the option's choices.
OPTION_TYPES = {
    "FLAG": "bool",
    "INTEGER": "int",
    "FLOAT": "float",
    "STRING": "str",
    "DIMENSIONS": "int | Sequence[int]",
    "CHOICE": "Literal{}",
    "CHOICE_LIST": "str | Iterable[str]",
    "PATH": "str | PathLike[str]",
}
# The functions other than `run` declare these themselves, since they may be positional.
POSITIONAL_OPTIONS = ("target", "emit")


def generate_options_stub() -> str:
    native = importlib.import_module("gpusafe._mlir_libs._gpusafe")
    lines = [
        "from collections.abc import Iterable, Mapping, Sequence",
        "from os import PathLike",
        "from typing import Literal, TypedDict",
    ]
    for action in native.Action:
        lines += ["", f"class {action.name.title()}Options(TypedDict, total=False):"]
        for name, kind, choices in native.get_options(action):
            if action.name == "RUN" or name not in POSITIONAL_OPTIONS:
                annotation = OPTION_TYPES[kind.name].format(choices)
                if (action.name, name) == ("COMPILE", "block-size"):
                    annotation += f" | Mapping[str, {annotation}]"
                lines.append(f"    {name.replace('-', '_')}: {annotation} | None")
    return "\n".join(lines) + "\n"


package = Path(sys.argv[1])
sys.path.insert(0, str(package.parent))
output_directory = package / "_mlir_libs"
for library in sorted(output_directory.glob("_*.so")):
    module = f"gpusafe._mlir_libs.{library.name.partition('.')[0]}"
    flags = ["--quiet", "--recursive", "--include-private"]
    stubgen.main([*flags, "-m", module, "-O", str(output_directory)])
(output_directory / "_options.pyi").write_text(generate_options_stub())
