"""Runs random loads, stores, copies and fills on variables of random types, against a byte model.

usage: check_memory_accesses.py FIRST_SEED COUNT

Each shader has a storage buffer, a uniform buffer, push constants, a workgroup variable, a private
variable and an alloca. The offsets follow LLVM's data layout, which is computed here.
"""

import random
import sys
from dataclasses import dataclass

import numpy
from vulkan_runner import PREAMBLE, Descriptor, compile_text, run_shader

BUFFER_LENGTH = 3
# Element N of the buffer of indices is N, which the compiler does not know.
INDEX_COUNT = 4096


@dataclass
class Type:
    name: str
    size: int
    alignment: int
    # Each is an offset and a type. A scalar has none.
    members: tuple = ()
    is_struct: bool = False

    @property
    def stride(self):
        return -(-self.size // self.alignment) * self.alignment


def create_scalar(generator):
    name, size = generator.choice(
        [("i32", 4), ("float", 4)] * 4 + [("i8", 1), ("i16", 2), ("i64", 8), ("double", 8)]
    )
    return Type(name, size, size)


def create_type(generator, depth):
    kind = generator.choice(["scalar", "vector"] + ["array", "struct", "struct"] * (depth > 0))
    if kind == "scalar":
        return create_scalar(generator)
    count = generator.randint(2, 4)
    if kind == "struct":
        return create_struct(generator, depth, count)
    element = create_scalar(generator) if kind == "vector" else create_type(generator, depth - 1)
    members = tuple((index * element.stride, element) for index in range(count))
    size = count * element.stride
    if kind == "vector":
        return Type(f"<{count} x {element.name}>", size, 1 << (size - 1).bit_length(), members)
    return Type(f"[{count} x {element.name}]", size, element.alignment, members)


def create_struct(generator, depth, count):
    is_packed = generator.random() < 0.3
    members, size, alignment = [], 0, 1
    for _ in range(count):
        member = create_type(generator, depth - 1)
        if not is_packed:
            size += -size % member.alignment
            alignment = max(alignment, member.alignment)
        members.append((size, member))
        size += member.stride
    body = "{" + ", ".join(member.name for _, member in members) + "}"
    size += -size % alignment
    return Type(f"<{body}>" if is_packed else body, size, alignment, tuple(members), True)


@dataclass
class Variable:
    pointer: str
    address_space: int
    type: Type
    # The bytes that it holds. None is an unknown byte.
    contents: list
    offset: int = 0

    @property
    def pointer_type(self):
        return f"ptr addrspace({self.address_space})"


class Shader:
    def __init__(self, seed):
        self.generator = random.Random(seed)
        # Even seeds access only whole members, which a variable can serve with its own type.
        self.is_typed = seed % 2 == 0
        self.header, self.lines = [PREAMBLE], []
        self.expected = []
        self.index_handle = self.emit_handle("%words", 3)
        self.output_handle = self.emit_handle("%words", 4)
        self.declare_variables()
        for _ in range(30):
            self.generator.choice([self.load, self.load, self.copy_value, self.copy_bytes])()

    def emit(self, text):
        self.lines.append(f"%v{len(self.lines)} = {text}")
        return f"%v{len(self.lines) - 1}"

    def emit_handle(self, handle_type, binding):
        arguments = f"i32 0, i32 {binding}, i32 1, i32 0, ptr @name"
        handle = self.emit(f"call {handle_type} @llvm.spv.resource.handlefrombinding({arguments})")
        return f"{handle_type} {handle}"

    def emit_pointer(self, handle, index, address_space=11):
        call = f"@llvm.spv.resource.getpointer({handle}, i32 {index})"
        return self.emit(f"call ptr addrspace({address_space}) {call}")

    def emit_opaque(self, number):
        pointer = self.emit_pointer(self.index_handle, number)
        return self.emit(f"load i32, ptr addrspace(11) {pointer}")

    def create_bytes(self, size):
        # No float or double that these make is a NaN.
        return [self.generator.randrange(1, 0x7C) for _ in range(size)]

    def declare_variables(self):
        def create_root(limit):
            while (root := create_struct(self.generator, 2, 3)).size > limit:
                pass
            return root

        element = create_root(200)
        self.storage = self.create_bytes(BUFFER_LENGTH * element.stride + 3)
        self.initial_storage = bytes(self.storage)
        handle = self.emit_handle(f'target("spirv.VulkanBuffer", [0 x {element.name}], 12, 1)', 0)
        self.writable = [
            Variable(self.emit_pointer(handle, self.emit_opaque(index)), 11, element, self.storage)
            for index in range(BUFFER_LENGTH)
        ]
        for index, variable in enumerate(self.writable):
            variable.offset = index * element.stride
        for address_space in (0, 3, 10):
            root = create_root(200)
            pointer = (
                f"@global{address_space}" if address_space else self.emit(f"alloca {root.name}")
            )
            if address_space:
                self.header.append(
                    f"{pointer} = internal addrspace({address_space}) global {root.name} undef"
                )
            self.writable.append(Variable(pointer, address_space, root, [None] * root.size))

        root = create_root(200)
        self.uniform = self.create_bytes(256)
        handle = self.emit_handle(f'target("spirv.VulkanBuffer", {{{root.name}}}, 2, 0)', 1)
        uniform = Variable(self.emit_pointer(handle, 0, 12), 12, root, self.uniform)
        root = create_root(128)
        self.push_constants = self.create_bytes(128)
        self.header.append(f"@push = external hidden addrspace(13) global {root.name}")
        self.readable = [*self.writable, uniform, Variable("@push", 13, root, self.push_constants)]

    def select_member(self, variable, size=None):
        """Returns a pointer to a scalar or a vector, its offset and its type, or else None."""
        current, offset, indices = variable.type, variable.offset, ["i32 0"]
        while current.members and (current.name[-1] != ">" or current.is_struct or size == 4):
            index = self.generator.randrange(len(current.members))
            is_dynamic = not current.is_struct and not self.is_typed
            indices.append(f"i32 {self.emit_opaque(index) if is_dynamic else index}")
            offset += current.members[index][0]
            current = current.members[index][1]
        if size not in (None, current.size):
            return None
        operands = ", ".join([f"{variable.pointer_type} {variable.pointer}", *indices])
        return self.emit(f"getelementptr {variable.type.name}, {operands}"), offset, current

    def select_bytes(self, variable, size):
        """Returns a pointer to any `size` bytes, and its offset."""
        scale = self.generator.choice([1, 4, 4])
        count = self.generator.randint(0, (variable.type.size - size) // scale)
        base = f"{variable.pointer_type} {variable.pointer}"
        index = self.generator.choice([count, self.emit_opaque(count)])
        pointer = self.emit(f"getelementptr i{8 * scale}, {base}, i32 {index}")
        if self.generator.random() < 0.3:
            condition = self.emit(f"icmp eq i32 {self.emit_opaque(1)}, 1")
            pointer = self.emit(f"select i1 {condition}, {variable.pointer_type} {pointer}, {base}")
        return pointer, variable.offset + count * scale

    def load_value(self):
        """Returns a loaded value, its type and its bytes."""
        variable = self.generator.choice(self.readable)
        pointer, offset, value_type = self.select_member(variable)
        other_type = create_type(self.generator, 0)
        if not self.is_typed and other_type.size <= variable.type.size:
            value_type = self.generator.choice([value_type, other_type])
            if value_type is other_type:
                pointer, offset = self.select_bytes(variable, value_type.size)
        value = self.emit(f"load {value_type.name}, {variable.pointer_type} {pointer}, align 1")
        return value, value_type, variable.contents[offset : offset + value_type.size]

    def load(self):
        value, value_type, contents = self.load_value()
        if None in contents:
            return
        bits_type, padded_size = f"i{8 * len(contents)}", -(-len(contents) // 4) * 4
        value = self.emit(f"bitcast {value_type.name} {value} to {bits_type}")
        if padded_size != len(contents):
            value = self.emit(f"zext {bits_type} {value} to i{8 * padded_size}")
        pointer = self.emit_pointer(self.output_handle, len(self.expected) // 4)
        self.lines.append(f"store i{8 * padded_size} {value}, ptr addrspace(11) {pointer}, align 4")
        self.expected += contents + [0] * (padded_size - len(contents))

    def copy_value(self):
        value, value_type, contents = self.load_value()
        variable = self.generator.choice(self.writable)
        if None in contents or value_type.size > variable.type.size:
            return
        if self.is_typed:
            target = self.select_member(variable, value_type.size)
        else:
            target = self.select_bytes(variable, value_type.size)
        if target:
            pointer, offset = target[:2]
            operands = f"{value_type.name} {value}, {variable.pointer_type} {pointer}"
            self.lines.append(f"store {operands}, align 1")
            variable.contents[offset : offset + len(contents)] = contents

    def copy_bytes(self):
        if self.is_typed:
            return self.copy_value()
        source, target = self.generator.choice(self.readable), self.generator.choice(self.writable)
        size = self.generator.randint(1, min(source.type.size, target.type.size))
        length = self.generator.choice([size, self.emit_opaque(size)])
        target_pointer, target_offset = self.select_bytes(target, size)
        source_pointer, source_offset = self.select_bytes(source, size)
        contents = source.contents[source_offset : source_offset + size]
        destination = f"{target.pointer_type} {target_pointer}"
        call = f"memmove({destination}, {source.pointer_type} {source_pointer}"
        if None in contents:
            contents = [5] * size
            call = f"memset({destination}, i8 5"
        self.lines.append(f"call void @llvm.{call}, i32 {length}, i1 false)")
        target.contents[target_offset : target_offset + size] = contents

    def get_text(self):
        definition = 'define void @main() "hlsl.shader"="compute" "hlsl.numthreads"="1,1,1" {'
        return "\n".join([*self.header, definition, *self.lines, "ret void }"])


def check_seed(seed):
    shader = Shader(seed)
    module = compile_text(shader.get_text(), "-O3" if seed % 4 < 2 else "-O0")
    storage = numpy.array(list(shader.initial_storage), "uint8")
    output = numpy.zeros(len(shader.expected) + 4, "uint8")
    descriptors = [
        Descriptor(0, storage),
        Descriptor(1, numpy.array(shader.uniform, "uint8"), "uniform"),
        Descriptor(3, numpy.arange(INDEX_COUNT, dtype="uint32")),
        Descriptor(4, output),
    ]
    run_shader(module, descriptors, push_constants=bytes(shader.push_constants))
    assert list(output[:-4]) == shader.expected, f"seed {seed}: a load is wrong"
    assert list(storage) == shader.storage, f"seed {seed}: the storage buffer is wrong"


first_seed, count = map(int, sys.argv[1:])
for seed in range(first_seed, first_seed + count):
    check_seed(seed)
