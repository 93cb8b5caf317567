"""Produces the device code and the launch of a kernel of the catalog, at one size."""

import functools
import re
from dataclasses import dataclass
from string import Template

from bench import paths
from bench.tools import BenchError, run_command
from bench.whole_kernels.catalog import Kernel, LinalgKernel, WrittenKernel
from bench.whole_kernels.launch import Argument, Launch
from bench.whole_kernels.routes import Route
from bench.whole_kernels.shapes import Dimensions, Scale

_HOST_FUNCTION = re.compile(r"^  func\.func .*?^  }\n", re.MULTILINE | re.DOTALL)
_FLOAT_SCALAR = 1.5
_INTEGER_RANGES = {"i8": (-128, 128), "i32": (-100, 100)}


@dataclass(frozen=True)
class Instance:
    # A module with one kernel, and the host function that launches it if stock passes made it.
    source: str
    launch: Launch

    @property
    def device_source(self) -> str:
        return _HOST_FUNCTION.sub("", self.source)


def _parse_parameters(source: str) -> list[tuple[str, str]]:
    """Returns the name and the type of each parameter of the first function."""
    signature = re.findall(r"\.func @\w+\((.*?)\)", source, re.DOTALL)[0]
    return re.findall(r"%(\w+): (memref<.*?>|\w+)", signature)


def _split_memref_type(memref_type: str) -> tuple[list[str], str]:
    *dimensions, element_type = memref_type.removeprefix("memref<").removesuffix(">").split("x")
    return dimensions, element_type


def _create_array(name: str, element_type: str, shape: tuple[int, ...]) -> Argument:
    low, high = _INTEGER_RANGES.get(element_type, (-1, 1))
    return Argument(element_type, shape, low=low, high=high, name=name)


def _instantiate_written(kernel: WrittenKernel, sizes: Dimensions, label: str) -> Instance:
    source = (paths.KERNELS / f"{kernel.name}.mlir").read_text()
    arguments = []
    parameters = zip(_parse_parameters(source), kernel.parameter_shapes.split(", "), strict=True)
    for (name, parameter_type), dimension_names in parameters:
        shape = tuple(sizes[dimension] for dimension in dimension_names.split())
        if parameter_type.startswith("memref"):
            arguments.append(_create_array(name, _split_memref_type(parameter_type)[1], shape))
        else:
            arguments.append(Argument(parameter_type, value=shape[0], name=name))
    block = re.findall(r"known_block_size = array<i32: (\d+), (\d+), (\d+)>", source)[0]
    grid = (*kernel.get_grid(sizes), 1, 1)[:3]
    launch = Launch(
        kernel.name, label, kernel.name, "", grid, tuple(map(int, block)), tuple(arguments)
    )
    return Instance(source, launch)


def _create_host_argument(name: str, static_type: str, sizes: Dimensions) -> Argument:
    if not static_type.startswith("memref"):
        return Argument(static_type, value=_FLOAT_SCALAR, name=name)
    dimensions, element_type = _split_memref_type(static_type)
    shape = tuple(map(int, dimensions))
    if name == "indices":
        return Argument(element_type, shape, low=0, high=sizes["entries"], name=name)
    return _create_array(name, element_type, shape)


@functools.cache
def _generate_module(route: Route, linalg_source: str) -> str:
    return route.generate_module(linalg_source)


def _fold_launch_operands(module: str, static_types: list[str]) -> str:
    """Returns the host function for arguments of `static_types`, with its sizes as constants."""
    signature, casts = [], []
    for (name, parameter_type), static_type in zip(
        _parse_parameters(module), static_types, strict=True
    ):
        if parameter_type == static_type:
            signature.append(f"%{name}: {static_type}")
            continue
        signature.append(f"%static_{name}: {static_type}")
        casts.append(f"%{name} = memref.cast %static_{name} : {static_type} to {parameter_type}")
    header = "\n".join([f"func.func @host({', '.join(signature)}) {{", *casts])
    specialized = re.sub(r"func\.func @.*", header, module, count=1)
    pipeline = "--pass-pipeline=builtin.module(func.func(canonicalize))"
    return str(_HOST_FUNCTION.findall(run_command("mlir-opt", pipeline, stdin=specialized))[0])


def _instantiate_linalg(kernel: LinalgKernel, sizes: Dimensions, label: str) -> Instance:
    template = (paths.SOURCES / "linalg" / f"{kernel.name}.mlir.in").read_text()
    static_source = Template(template).substitute(sizes)
    linalg_source = static_source if kernel.is_static else re.sub(r"\$\{\w+\}", "?", template)
    module = _generate_module(kernel.route, linalg_source)

    parameters = _parse_parameters(static_source)
    host = _fold_launch_operands(module, [static_type for _, static_type in parameters])
    values = {
        f"%arg{index}": _create_host_argument(name, static_type, sizes)
        for index, (name, static_type) in enumerate(parameters)
    }
    for result, operand in re.findall(r"(%\w+) = memref\.cast (%\w+)", host):
        values[result] = values[operand]
    for result, literal, type_name in re.findall(r"(%\S+) = arith\.constant (\S+) : (\w+)", host):
        value = float(literal) if type_name.startswith("f") else int(literal)
        values[result] = Argument(type_name, value=value)

    launches = re.findall(r"gpu\.launch_func +@\w+::@(\w+) (.*)", host)
    if len(launches) != 1:
        raise BenchError(f"{kernel.name}: expected one gpu.launch_func, found {len(launches)}")
    entry, operand_text = launches[0]
    operands = [values[name] for name in re.findall(r"%[\w-]+", operand_text)]
    extents = tuple(int(operand.value) for operand in operands[:6])
    launch = Launch(
        kernel.name, label, entry, kernel.route.name, extents[:3], extents[3:], tuple(operands[6:])
    )
    return Instance(module, launch)


def instantiate(kernel: Kernel, scale: Scale, size_label: str) -> Instance:
    sizes = kernel.sizes.get_dimensions(scale, size_label)
    if isinstance(kernel, WrittenKernel):
        return _instantiate_written(kernel, sizes, size_label)
    return _instantiate_linalg(kernel, sizes, size_label)
