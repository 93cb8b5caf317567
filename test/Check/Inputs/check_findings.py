"""Compares the findings of `gpusafe check` with the `FINDS: rule` comments of SOURCE.

usage: check_findings.py SOURCE OUTPUT_DIRECTORY [CHECK_OPTION...]

`FINDS: rule, in PTX other` gives another rule for PTX files. The rule `none` is no finding.

A CUDA or OpenCL file is checked at several optimisation levels, and CUDA also as nvcc's PTX. An
MLIR file must have the same findings after --gpusafe-protect. The generated inputs stay in
OUTPUT_DIRECTORY.
"""

import json
import re
import subprocess
import sys
from pathlib import Path

from bench import cuda
from bench.tools import run_command

source, output_directory = map(Path, sys.argv[1:3])
check_options = sys.argv[3:]
output_directory.mkdir(exist_ok=True)
LINE_TABLES = "-gline-tables-only"


def get_expected_findings(path):
    findings = {
        (line_number, ptx_rule if ptx_rule and path.suffix == ".ptx" else rule)
        for line_number, line in enumerate(source.read_text().splitlines(), 1)
        for rule, ptx_rule in re.findall(r"FINDS: ([\w-]+)(?:, in PTX ([\w-]+))?", line)
    }
    return {(line_number, rule) for line_number, rule in findings if rule != "none"}


def write_input(name, text):
    path = output_directory / name
    path.write_text(text)
    return path


def get_findings(path):
    command = ["gpusafe", "check", path, "--format=json", *check_options]
    process = subprocess.run(command, capture_output=True, text=True)
    assert not process.stderr, f"{path}: {process.stderr}"
    report = json.loads(process.stdout)
    kernels, findings = report["files"][0]["kernels"], report["findings"]
    assert any(kernel["collectives"] for kernel in kernels), f"{path}: no collective was counted"
    has_error = any(finding["severity"] == "error" for finding in findings)
    assert process.returncode == has_error, f"{path}: exit status {process.returncode}"
    return findings


def compare_findings(path, findings):
    """Prints the differences from the comments, and returns whether there are none."""
    expected = get_expected_findings(path)
    actual = {(finding["location"]["line"], finding["rule"]) for finding in findings}
    if source.suffix == ".cu":
        # Loop rotation adds a guard, which is an early exit in addition to the loop's error.
        actual -= {(line, "early-exit") for line, rule in actual if rule == "divergent-collective"}
    if actual != expected:
        print(f"{path}: error: missing findings {sorted(expected - actual)}")
        print(f"{path}: error: unexpected findings {sorted(actual - expected)}")
    return actual == expected


def compile_cuda():
    flags = [LINE_TABLES, f"-I{Path(__file__).parents[3] / 'include'}"]
    yield write_input("O0.ll", cuda.emit_device_ir(source, "sm_90", "-O0", *flags))
    # Parsing the CUDA headers dominates the time, so -O1 to -O3 share one run of the front end.
    unoptimized = cuda.emit_device_ir(
        source, "sm_90", "-O2", "-Xclang=-disable-llvm-passes", *flags
    )
    command = ["clang", "--target=nvptx64-nvidia-cuda", "-march=sm_90", "-xir", "-S", "-emit-llvm"]
    for level in ("O1", "O2", "O3"):
        yield write_input(
            f"{level}.ll", run_command(*command, f"-{level}", "-", "-o-", stdin=unoptimized)
        )
    yield write_input(
        "nvcc.ptx", cuda.emit_nvcc_ptx(source, "sm_90", "-lineinfo", "-rdc=true", flags[1])
    )


def compile_opencl():
    command = ["clang", "-nogpulib", "-cl-std=CL2.0", LINE_TABLES, "-S", "-emit-llvm", "-o-"]
    for triple in ("amdgcn-amd-amdhsa", "nvptx64-nvidia-nvcl"):
        for level in ("O0", "O3"):
            text = run_command(*command, f"--target={triple}", f"-{level}", source)
            yield write_input(f"{triple}-{level}.ll", text)


compilers = {".cu": compile_cuda, ".cl": compile_opencl}
paths = compilers[source.suffix]() if source.suffix in compilers else [source]
findings_by_path = {path: get_findings(path) for path in paths}
matches = [compare_findings(path, findings) for path, findings in findings_by_path.items()]
if source.suffix == ".mlir":
    flags = ["--gpusafe-protect", "--mlir-print-debuginfo", "--mlir-print-op-generic"]
    protected = write_input("protected.mlir", run_command("gpusafe-opt", source, *flags))
    assert get_findings(protected) == findings_by_path[source], (
        f"{protected}: --gpusafe-protect changed the findings"
    )
sys.exit(not all(matches))
