"""The MLIR of a batch of rows."""

import itertools
import string

import numpy as np

from .layout import RowLayout

# The block size of the kernel that runs the rows with no block of their own.
BLOCK_SIZE = 128
_PARAMETERS = "%_words: memref<?xi64>, %_bytes: memref<?xi8>"
_CALL_TYPE = "(memref<?xi64>, memref<?xi8>, index) -> ()"


class _Writer:
    def __init__(self):
        self.lines = []
        self.counter = itertools.count()

    def emit(self, text, name=None):
        """Adds an op that has one result, and returns the result's name."""
        name = name or f"%_v{next(self.counter)}"
        self.lines.append(f"{name} = {text}")
        return name

    def emit_index(self, value):
        return self.emit(f"arith.constant {value} : index")

    def emit_offset(self, base, offset):
        return self.emit(f"arith.addi {base}, {self.emit_index(offset)} : index")

    def emit_scaled(self, index, stride, offset):
        product = self.emit(f"arith.muli {index}, {self.emit_index(stride)} : index")
        return self.emit_offset(product, offset)

    def load_element(self, base, offset, element):
        wide = f"i{64 * element.word_count}"
        value = None
        for index in range(element.word_count):
            address = self.emit_offset(base, offset + index)
            word = self.emit(f"memref.load %_words[{address}] : memref<?xi64>")
            if element.word_count > 1:
                word = self.emit(f"arith.extui {word} : i64 to {wide}")
            if value:
                amount = self.emit(f"arith.constant {64 * index} : {wide}")
                word = self.emit(f"arith.shli {word}, {amount} : {wide}")
                word = self.emit(f"arith.ori {word}, {value} : {wide}")
            value = word
        if element.name == "index":
            return self.emit(f"arith.index_cast {value} : i64 to index")
        if element.bits % 64:
            value = self.emit(f"arith.trunci {value} : {wide} to i{element.bits}")
        if element.is_float:
            value = self.emit(f"arith.bitcast {value} : i{element.bits} to {element.name}")
        return value

    def store_element(self, value, base, offset, element, may_be_poison):
        wide = f"i{64 * element.word_count}"
        if element.name == "index":
            value = self.emit(f"arith.index_cast {value} : index to i64")
        if element.is_float:
            value = self.emit(f"arith.bitcast {value} : {element.name} to i{element.bits}")
        if element.bits % 64:
            value = self.emit(f"arith.extui {value} : i{element.bits} to {wide}")
        if may_be_poison:
            value = self.emit(f"llvm.freeze {value} : {wide}")
        for index in range(element.word_count):
            word = value
            if element.word_count > 1:
                amount = self.emit(f"arith.constant {64 * index} : {wide}")
                word = self.emit(f"arith.shrui {value}, {amount} : {wide}")
                word = self.emit(f"arith.trunci {word} : {wide} to i64")
            address = self.emit_offset(base, offset + index)
            self.lines.append(f"memref.store {word}, %_words[{address}] : memref<?xi64>")

    def load_operand(self, value_type, word_base, byte_base, offset):
        if value_type.kind == "memref":
            shift = self.emit_offset(byte_base, offset)
            return self.emit(f"memref.view %_bytes[{shift}][] : memref<?xi8> to {value_type.name}")
        element = value_type.element
        elements = ", ".join(
            self.load_element(word_base, offset + index * element.word_count, element)
            for index in range(value_type.element_count)
        )
        if value_type.kind == "scalar":
            return elements
        op = "complex.create" if value_type.kind == "complex" else "vector.from_elements"
        return self.emit(f"{op} {elements} : {value_type.name}")

    def store_result(self, name, value_type, word_base, offset, may_be_poison):
        element = value_type.element
        for index, position in enumerate(np.ndindex(value_type.shape)):
            value = name
            if value_type.kind == "complex":
                value = self.emit(f"complex.{('re', 'im')[index]} {name} : {value_type.name}")
            elif value_type.kind == "vector":
                types = f"{element.name} from {value_type.name}"
                value = self.emit(f"vector.extract {name}{list(position)} : {types}")
            word_offset = offset + index * element.word_count
            self.store_element(value, word_base, word_offset, element, may_be_poison)


def _write_case(placement):
    """Returns the ops that run the case %_case of a row, for the thread %_thread of its block."""
    row, writer = placement.row, _Writer()
    layout = RowLayout(row)
    slot = writer.emit_scaled("%_case", layout.thread_count, 0)
    if row.block:
        slot = writer.emit(f"arith.addi {slot}, %_thread : index")
    word_base = writer.emit_scaled(slot, layout.word_stride, placement.word_offset)
    byte_base = writer.emit_scaled("%_case", layout.byte_stride, placement.byte_offset)
    for letter, value_type, offset in zip(
        string.ascii_lowercase, layout.operand_types, layout.operand_offsets, strict=False
    ):
        value = writer.load_operand(value_type, word_base, byte_base, offset)
        writer.lines[-1] = writer.lines[-1].replace(value, f"%{letter}", 1)
    writer.lines.append(row.body)
    for index, value_type in enumerate(layout.result_types):
        name = "%r" if len(row.results) == 1 else f"%r{index}"
        offset = layout.result_offsets[index]
        writer.store_result(name, value_type, word_base, offset, placement.may_be_poison)
    return "\n".join(writer.lines)


def _write_function(placement):
    return f"""func.func @{placement.symbol}({_PARAMETERS}, %_case: index)
    attributes {{passthrough = ["noinline"]}} {{
%_count = arith.constant {placement.case_count} : index
%_is_case = arith.cmpi ult, %_case, %_count : index
cf.cond_br %_is_case, ^_run, ^_skip
^_skip:
return
^_run:
{_write_case(placement)}
return
}}"""


def _write_kernel(placement):
    row = placement.row
    width, height, depth = row.block
    known_size = f"attributes {{known_block_size = array<i32: {width}, {height}, {depth}>}}"
    return f"""gpu.func @{placement.symbol}({_PARAMETERS}) {row.attributions} kernel
    {known_size if row.is_block_known else ""} {{
%_case = gpu.block_id x
%_x = gpu.thread_id x
%_y = gpu.thread_id y
%_z = gpu.thread_id z
%_thread = affine.apply affine_map<(x, y, z) -> (x + {width} * (y + {height} * z))>(%_x, %_y, %_z)
{_write_case(placement)}
gpu.return
}}"""


def write_module(placements, is_gpu):
    """Returns a module with a kernel for each row that has a block, and `run_rows` for the rest."""
    parts, calls = [], []
    for placement in placements:
        row = placement.row
        code = _write_kernel(placement) if row.block else _write_function(placement)
        text = f"// {row.name}\n{row.declarations}\n{code}"
        parts.append(text.replace("@$", f"@{placement.symbol}_"))
        if not row.block:
            calls.append(f"func.call @{placement.symbol}(%_words, %_bytes, %_case) : {_CALL_TYPE}")
    body = "\n".join(calls)
    if not is_gpu:
        parts.append(f"func.func @run_rows({_PARAMETERS}, %_case: index) {{\n{body}\nreturn\n}}")
        return "\n".join(parts) + "\n"
    if calls:
        parts.append(f"""gpu.func @run_rows({_PARAMETERS}) kernel
    attributes {{known_block_size = array<i32: {BLOCK_SIZE}, 1, 1>}} {{
%_case = gpu.global_id x
{body}
gpu.return
}}""")
    return "\n".join(["gpu.module @rows {", *parts, "}\n"])
