"""Turns PTX into the machine code that an NVIDIA GPU runs."""

import re
import tempfile
from dataclasses import replace
from pathlib import Path

from bench.instructions import Isa
from bench.listing import Listing, parse
from bench.tools import run_command


def assemble(ptx: str, cpu: str) -> dict[str, Listing]:
    # ptxas keeps a device function that no kernel calls only in relocatable code.
    flags = ["--compile-only"] if re.search(r"\.visible\s+\.func", ptx) else []
    with tempfile.TemporaryDirectory() as directory:
        source, cubin = Path(directory, "module.ptx"), Path(directory, "module.cubin")
        # LLVM marks code with line tables as `debug`, which ptxas does not optimise.
        source.write_text(re.sub(r"^(\.target \w+), debug", r"\1", ptx, flags=re.MULTILINE))
        run_command("ptxas", f"--gpu-name={cpu}", *flags, source, "-o", cubin)
        text = run_command("nvdisasm", cubin)
    record = r"EIATTR_REGCOUNT\n(?:.*\n){1,6}?.*\.word\s+index@\((\S+)\)\n\s*\S+\s+\.word\s+(\w+)"
    registers = {name: int(count, 16) for name, count in re.findall(record, text)}
    # In relocatable code, the subroutines that ptxas adds have sections of their own. Elsewhere a
    # callee is part of each kernel that calls it.
    sections = parse(text, Isa.SASS)
    return {
        name: replace(sections[name], registers=registers.get(name))
        for name in parse(ptx, Isa.PTX)
        if name in sections
    }
