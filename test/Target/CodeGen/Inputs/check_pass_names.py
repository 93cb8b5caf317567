"""Checks that --llvm-passes accepts each of our passes that --print-after-all names.

usage: check_pass_names.py INPUT SHADER_INPUT
"""

import re
import subprocess
import sys

# These steps are no passes. The stage gpusafe-mlir-round-trip runs the second.
OTHER_STEPS = {"gpusafe-translate-to-llvm-ir", "gpusafe-lower-resource-handles"}
# Each target has its input and the least number of passes that its pipeline must have.
TARGETS = {
    "sm_90": (sys.argv[1], 30),
    "gfx950": (sys.argv[1], 30),
    "x86-64": (sys.argv[1], 10),
    "vulkan": (sys.argv[2], 30),
}

for target, (source, min_pass_count) in TARGETS.items():
    command = ["gpusafe", "compile", source, "--target", target]
    dump = subprocess.run([*command, "--print-after-all"], capture_output=True, check=True).stderr
    banners = re.findall(r"^; \*\*\* IR Dump After (gpusafe-\S+) on", dump.decode(), re.MULTILINE)
    names = [name for name in dict.fromkeys(banners) if name not in OTHER_STEPS]
    assert len(names) >= min_pass_count, f"{target} has only the passes {names}"
    pipeline = "--llvm-passes=" + ",".join(names)
    subprocess.run([*command, pipeline], stdout=subprocess.DEVNULL, check=True)
