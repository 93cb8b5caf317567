"""Runs the rows of a batch in the evaluator of GCN, with one case in each lane."""

import numpy as np
from Evaluators.gcn import Program

from .rows import AMD


def is_evaluated(row, target, level):
    """Returns whether the suite evaluates the GCN of `row`.

    The evaluator has no calls, which -O0 leaves, and no atomics or workgroup memory.
    """
    uses_memory = "memref" in "".join([*row.operands, row.body])
    return target in AMD and level > 0 and not row.block and not uses_memory


def evaluate_gcn(assembly, batch):
    """Returns the two buffers after each row's function has run on its cases."""
    program = Program(assembly.read_text())
    memory = np.concatenate([batch.words.view(np.uint8), batch.memory.view(np.uint8)])
    arguments = []
    for address, array in ((0, batch.words), (batch.words.nbytes, batch.memory)):
        # A memref is two pointers, an offset, a size and a stride, each in two registers.
        for word in (address, address, 0, len(array), 1):
            arguments += [word, 0]
    for placement in batch.placements:
        case_index = [np.arange(placement.case_count), 0]
        program.call_function(placement.symbol, arguments + case_index, global_memory=memory)
    return memory[: batch.words.nbytes].tobytes(), memory[batch.words.nbytes :].tobytes()
