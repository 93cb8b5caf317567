"""Runs a loop pass on a kernel, and compares the results of many launches with the source's.

A kernel has three matrices `%a`, `%b` and `%out` of one shape, and the column count `%n`. A host
program cuts them from one pool of bytes, so that a launch can misalign or overlap them.
"""

import json
import re
import subprocess
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from Interpreter.Inputs.launcher import run_kernel

# In a kernel, `; ` stands for a line break, T for the element type, and M for a matrix's type.
PROGRAM_TEMPLATE = """module attributes {gpu.container_module} {
gpu.module @m {
gpu.func @k(%a: M, %b: M, %out: M)
    workgroup(%shared: memref<256xT, #gpu.address_space<workgroup>>) kernel ATTRIBUTES {
  %c0 = arith.constant 0 : index; %c1 = arith.constant 1 : index; %c2 = arith.constant 2 : index
  %c32 = arith.constant 32 : index; %c64 = arith.constant 64 : index
  %t = gpu.thread_id x; %block = gpu.block_id x; %width = gpu.block_dim x
  %n = memref.dim %a, %c1 : M
  BODY
  gpu.return
}}
func.func @main(%pool: memref<?xi8>, %launches: memref<?x4xindex>) {
  %c0 = arith.constant 0 : index; %c1 = arith.constant 1 : index; %c2 = arith.constant 2 : index
  %c3 = arith.constant 3 : index; %rows = arith.constant ROWS : index
  %blocks = arith.constant BLOCKS : index; %threads = arith.constant THREADS : index
  %count = memref.dim %launches, %c0 : memref<?x4xindex>
  %bytes = memref.dim %pool, %c0 : memref<?xi8>
  %device = gpu.alloc (%bytes) : memref<?xi8>
  gpu.memcpy %device, %pool : memref<?xi8>, memref<?xi8>
  scf.for %i = %c0 to %count step %c1 {
    %n = memref.load %launches[%i, %c3] : memref<?x4xindex>
    VIEWS
    gpu.launch_func @m::@k blocks in (%blocks, %c1, %c1) threads in (%threads, %c1, %c1)
        args(%view0 : M, %view1 : M, %view2 : M)
  }
  gpu.memcpy %pool, %device : memref<?xi8>, memref<?xi8>
  return
}}"""
VIEW_TEMPLATE = """%offset{0} = memref.load %launches[%i, %c{0}] : memref<?x4xindex>
    %view{0} = memref.view %device[%offset{0}][{1}] : memref<?xi8> to M; """
DTYPES = {"i8": np.int8, "i32": np.int32, "f16": np.float16, "f32": np.float32, "f64": np.float64}


@dataclass(frozen=True)
class Launch:
    column_count: int
    # The elements by which `%a`, `%b` and `%out` follow an address that is a multiple of 256.
    offsets: tuple = (0, 0, 0)
    # Whether the offset of `%out` is relative to the allocation of `%a`.
    overlaps: bool = False


@dataclass
class PassChecker:
    pass_name: str
    output_directory: Path
    launches: list
    row_count: int
    block_count: int
    thread_count: int = 64

    def write_program(self, name, body, element_type="i32", static_columns=None, known=True):
        attributes = f"attributes {{known_block_size = array<i32: {self.thread_count}, 1, 1>}}"
        sizes = "%rows" if static_columns else "%rows, %n"
        text = PROGRAM_TEMPLATE
        for key, fragment in {
            "ATTRIBUTES": attributes if known else "",
            "BODY": body,
            "VIEWS": "".join(VIEW_TEMPLATE.format(index, sizes) for index in range(3)),
            "ROWS": self.row_count,
            "BLOCKS": self.block_count,
            "THREADS": self.thread_count,
        }.items():
            text = text.replace(key, str(fragment))
        text = re.sub(r"\bM\b", f"memref<?x{static_columns or '?'}xT>", text)
        text = re.sub(r"T\b", element_type, text).replace("; ", "\n")
        source = self.output_directory / name / "source.mlir"
        source.parent.mkdir(parents=True)
        source.write_text(text)
        return source

    def run_pass(self, source, uses_variants):
        """Returns the path of the pass's output, and its remarks."""
        passes = [f"--{self.pass_name}=target=sm_90"]
        if uses_variants:
            passes.insert(0, "--gpusafe-create-variants")
        output = source.with_name("variants.mlir" if uses_variants else "original.mlir")
        command = ["gpusafe-opt", source, *passes, "--gpusafe-dispatch-variants", "-o", output]
        command.append(f"--remarks-filter={self.pass_name}")
        process = subprocess.run(command, capture_output=True, text=True, check=False)
        assert process.returncode == 0, f"{source}: {process.stderr}"
        return output, process.stderr

    def create_arguments(self, element_type, launches):
        element_bytes = np.dtype(DTYPES[element_type]).itemsize
        table, pool_size = [], 0
        for launch in launches:
            span = self.row_count * launch.column_count + max(launch.offsets)
            span = (span // 256 + 1) * 256
            starts = [pool_size + index * span for index in (0, 1, 0 if launch.overlaps else 2)]
            addresses = (np.array(starts) + launch.offsets) * element_bytes
            table.append([*addresses, launch.column_count])
            pool_size += 3 * span
        rng = np.random.default_rng(0)
        pool = rng.integers(-4, 5, pool_size).astype(DTYPES[element_type])
        # Fractions make a float sum depend on its order.
        if element_type.startswith("f"):
            pool /= 7
        return [pool.view(np.int8), np.array(table, np.int64)]

    def check_optimized(self, name, body, remark="", launches=None, targets=(), **options):
        """Checks that the pass fires, keeps all results, and saves requests to global memory."""
        source = self.write_program(name, body, **options)
        element_type = options.get("element_type", "i32")
        arguments = self.create_arguments(element_type, launches or self.launches)
        profile = source.with_name("profile.json")

        def count_requests(*comparison):
            run_kernel(source, *arguments, "--profile", profile, *comparison)
            return json.loads(profile.read_text())["global_requests"]

        source_requests = count_requests()
        for uses_variants in (False, True):
            output, remarks = self.run_pass(source, uses_variants)
            function = "k_variant" if uses_variants else r"k\b"
            pattern = rf"\[Passed\].*Function={function}.*{remark}"
            assert re.search(pattern, remarks), f"{name}: expected '{pattern}' in:\n{remarks}"
            requests = count_requests("--against", output)
            assert requests < source_requests, f"{output}: {requests} >= {source_requests}"
        for target in targets:
            run_kernel(source, *arguments, "--target", target, "--against-compiled")

    def check_rejected(self, name, body, reason, **options):
        source = self.write_program(name, body, **options)
        _, remarks = self.run_pass(source, uses_variants=True)
        assert "[Passed]" not in remarks, f"{name} is optimized:\n{remarks}"
        assert re.search(reason, remarks), f"{name}: expected '{reason}' in:\n{remarks}"
