"""Compiles shaders for Vulkan, validates them, and runs them under the validation layer.

Generated files are written to the directory in $SHADER_DIRECTORY.
"""

import ctypes
import functools
import os
import subprocess
from dataclasses import dataclass
from pathlib import Path

import numpy

# The values of VkDescriptorType.
DESCRIPTOR_TYPES = {"uniform_texel": 4, "storage_texel": 5, "uniform": 6, "storage": 7}
# The values of VkFormat, by element type and component count.
TEXEL_FORMATS = {
    ("uint32", 1): 98,
    ("int32", 1): 99,
    ("float32", 1): 100,
    ("float32", 2): 103,
    ("float32", 4): 109,
}
HEADER_SIZE = 20

PREAMBLE = """\
target triple = "spirv1.6-unknown-vulkan1.3-compute"
%words = type target("spirv.VulkanBuffer", [0 x i32], 12, 1)
@name = private constant [2 x i8] c"a\\00"
"""


class ValidationError(Exception):
    """The validation layer has reported a message."""


@dataclass
class Descriptor:
    """A buffer of set 0. For a texel buffer, the last axis of a 2-D `array` is the components."""

    binding: int
    array: numpy.ndarray
    kind: str = "storage"


class DescriptorStruct(ctypes.Structure):
    _fields_ = [(name, ctypes.c_uint32) for name in ("binding", "type", "format", "size")] + [
        ("data", ctypes.c_void_p)
    ]


def run_tool(*arguments, stdin=b""):
    return subprocess.run(arguments, input=stdin, stdout=subprocess.PIPE, check=True).stdout


def compile_shader(path, *options, check_assembly=False):
    """Returns the binary module for `path`, which spirv-val has accepted.

    With `check_assembly`, the output of `--emit asm` must assemble to the same module.
    """
    command = ["gpusafe", "compile", str(path), "--target=vulkan", *options, "-o", "-"]
    module = run_tool(*command, "--emit=bin")
    run_tool("spirv-val", "--target-env", "vulkan1.3", "-", stdin=module)
    if check_assembly:
        assembler = ["spirv-as", "--preserve-numeric-ids", "--target-env", "vulkan1.3", "-o", "-"]
        assembled = run_tool(*assembler, "-", stdin=run_tool(*command, "--emit=asm"))
        assert assembled[HEADER_SIZE:] == module[HEADER_SIZE:], "--emit asm gives another module"
    return module


def get_output_path(name):
    directory = Path(os.environ["SHADER_DIRECTORY"])
    directory.mkdir(parents=True, exist_ok=True)
    return directory / name


def compile_text(text, *options, check_assembly=False):
    """Compiles the LLVM IR `text` as `compile_shader` does. The last input stays in shader.ll."""
    source = get_output_path("shader.ll")
    source.write_text(text)
    return compile_shader(source, *options, check_assembly=check_assembly)


@functools.cache
def load_runner():
    sdk = os.environ["VULKAN_SDK"]
    path = get_output_path("runner.so")
    source = Path(__file__).with_name("VulkanRunner.c")
    options = ["-std=c23", "-shared", "-fPIC", f"-I{sdk}/include", f"-Wl,-rpath,{sdk}/lib"]
    run_tool("clang", *options, source, f"{sdk}/lib/libvulkan.so", "-o", path)
    library = ctypes.CDLL(path)
    library.openDevice(True)
    return library


def run_shader(module, descriptors, group_count=1, push_constants=b""):
    """Runs `module`, and updates the array of each of `descriptors` in place."""
    structs = (DescriptorStruct * len(descriptors))()
    for index, descriptor in enumerate(descriptors):
        array, texel_format = descriptor.array, 0
        if descriptor.kind.endswith("texel"):
            texel_format = TEXEL_FORMATS[array.dtype.name, array[0].size]
        kind = DESCRIPTOR_TYPES[descriptor.kind]
        structs[index] = (descriptor.binding, kind, texel_format, array.nbytes, array.ctypes.data)
    message_count = load_runner().runShader(
        module,
        ctypes.c_size_t(len(module)),
        group_count,
        structs,
        len(structs),
        push_constants.ljust(128, b"\0"),
    )
    if message_count:
        raise ValidationError(f"the validation layer reported {message_count} messages")
