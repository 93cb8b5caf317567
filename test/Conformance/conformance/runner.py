"""Checks rows on one target at one optimisation level."""

import hashlib
import re

from .batch import Batch, write_refused_module
from .compare import find_row_difference
from .execute import CommandError, compile_device_code, compile_file, run_command
from .gcn import is_evaluated
from .rows import AMD, GPUS, NVIDIA, HostRow

_ROWS_PER_BATCH = 64
# Each of these is a run of its own, which reads the whole batch.
_KERNELS_PER_BATCH = 8


class Runner:
    def __init__(self, directory, target, level, execute):
        """`execute` takes a source file, its batch and `level`, and returns the final buffers."""
        self.directory, self.target, self.level, self.execute = directory, target, level, execute
        # Pairs of a row and a message.
        self.failures = []

    def write_source(self, text):
        path = self.directory / f"{hashlib.sha256(text.encode()).hexdigest()[:12]}.mlir"
        path.write_text(text)
        return path

    def check_batch(self, rows):
        batch = Batch(rows, self.target)
        source = self.write_source(batch.source)
        try:
            words, memory = self.execute(source, batch, self.level)
        except CommandError as error:
            self._bisect(rows, error)
            return
        for placement in batch.placements:
            if text := find_row_difference(placement, batch.subgroup_size, words, memory):
                self.failures.append((placement.row, f"@{placement.symbol} in {source}: {text}"))

    def _bisect(self, rows, error):
        """Finds the rows that make a command fail."""
        failure_count = len(self.failures)
        if len(rows) > 1:
            self.check_batch(rows[: len(rows) // 2])
            self.check_batch(rows[len(rows) // 2 :])
        if len(self.failures) == failure_count:
            self.failures.append((rows[0], f"in a batch of {len(rows)}: {error}"))

    def _compile_alone(self, row):
        """Returns the output for a row that is not run."""
        if not isinstance(row, HostRow):
            source = self.write_source(write_refused_module(row, self.target))
        else:
            source = self.write_source(row.source)
        if not isinstance(row, HostRow) or row.is_device_code:
            if self.target in GPUS:
                return compile_device_code(source, self.target, self.level).read_text()
            return compile_file(source, self.target, self.level, "asm").read_text()
        pipeline = "nvvm" if self.target in NVIDIA else "rocdl" if self.target in AMD else "llvm"
        options = f"chip={self.target} opt-level={self.level}"
        return run_command("gpusafe-opt", source, f"--gpusafe-lower-to-{pipeline}={options}")

    def check_refusal(self, row):
        pattern = row.refusals[self.target]
        try:
            self._compile_alone(row)
            outcome = "it compiled"
        except CommandError as error:
            located_error = rf"\.mlir:[1-9]\d*:\d+: error: .*(?:{pattern})"
            if error.status == 2 and re.search(located_error, str(error)):
                return
            outcome = error
        self.failures.append((row, f"expected a located error with '{pattern}', but {outcome}"))

    def check_host_row(self, row):
        try:
            if not re.search(row.output_pattern, self._compile_alone(row)):
                self.failures.append((row, f"the output lacks '{row.output_pattern}'"))
        except CommandError as error:
            self.failures.append((row, str(error)))

    def check_rows(self, rows):
        functions, evaluated_functions, kernels = [], [], []
        for row in rows:
            if self.target in row.refusals:
                self.check_refusal(row)
            elif isinstance(row, HostRow):
                self.check_host_row(row)
            elif is_evaluated(row, self.target, self.level):
                evaluated_functions.append(row)
            else:
                (kernels if row.block else functions).append(row)
        for group, size in (
            (functions, _ROWS_PER_BATCH),
            (evaluated_functions, _ROWS_PER_BATCH),
            (kernels, _KERNELS_PER_BATCH),
        ):
            for start in range(0, len(group), size):
                self.check_batch(group[start : start + size])
