"""Observes the mock driver, and imitates the arrays of GPU libraries with NumPy's memory."""

import ctypes
import re
from dataclasses import dataclass
from types import SimpleNamespace

import numpy as np

import gpusafe

LEGACY_STREAM = 1
CAPTURING_STREAM = 0xCA9
_LaunchHook = ctypes.CFUNCTYPE(
    None,
    ctypes.c_char_p,
    ctypes.c_char_p,
    ctypes.c_int,
    ctypes.POINTER(ctypes.c_uint),
    ctypes.c_size_t,
    ctypes.POINTER(ctypes.c_void_p),
)
_StreamHook = ctypes.CFUNCTYPE(None, ctypes.c_char_p, ctypes.c_size_t)


@dataclass
class Launch:
    code: bytes
    entry: str
    device: int
    grid: tuple
    block: tuple
    shared_bytes: int
    stream: int
    parameters: list

    def interpret(self, *buffers):
        """Executes the PTX. Each pointer must point into one of the contiguous `buffers`."""
        arguments = []
        for index, dtype in enumerate(_list_parameter_dtypes(self.code, self.entry.encode())):
            parameter = self.parameters[index]
            argument = np.frombuffer(parameter, dtype).reshape(())
            address = int.from_bytes(parameter, "little")
            for buffer in buffers:
                if 0 <= (offset := address - buffer.ctypes.data) < buffer.nbytes:
                    # A descriptor's first pointer is unused, and arrays must not overlap.
                    is_unused = self.parameters[index + 1 : index + 2] == [parameter]
                    argument = 0 if is_unused else buffer.reshape(-1).view(np.uint8)[offset:]
                    break
            arguments.append(argument)
        sizes = {"grid": self.grid, "block": self.block, "shared_bytes": self.shared_bytes}
        gpusafe.run(self.code, *arguments, kernel=self.entry, **sizes)


def _list_parameter_dtypes(code, entry):
    """The sizes come from the PTX, as the real driver's do, and not from the manifest."""
    signature = re.search(rb"\.entry %s\(([^)]*)\)" % re.escape(entry), code)
    pattern = rb"\.param .*?\.([bfsu])(\d+) .*?(?:\[(\d+)\])?,?$"
    declarations = re.findall(pattern, signature[1] if signature else b"", re.MULTILINE)
    return [
        np.dtype(f"{'f' if kind == b'f' else 'V'}{int(bits) // 8 * int(count or 1)}")
        for kind, bits, count in declarations
    ]


class MockDriver:
    """Records each launch, and each action on a stream."""

    def __init__(self):
        self.library = ctypes.CDLL("libcuda.so.1")
        self.launches, self.actions = [], []
        self._hooks = {
            "mockLaunchHook": _LaunchHook(self._record_launch),
            "mockStreamHook": _StreamHook(self._record_action),
        }

    def __enter__(self):
        for name, hook in self._hooks.items():
            self.get_variable(name).value = ctypes.cast(hook, ctypes.c_void_p).value
        return self

    def __exit__(self, *exception):
        for name in self._hooks:
            self.get_variable(name).value = 0
        self.library.cuCtxSetCurrent(None)

    def get_variable(self, name, variable_type=ctypes.c_size_t):
        return variable_type.in_dll(self.library, name)

    def get_load_count(self):
        return self.get_variable("mockLoadCount", ctypes.c_int).value

    def _record_action(self, action, stream):
        self.actions.append((action.decode(), stream))

    def _record_launch(self, code, entry, device, sizes, stream, pointers):
        parameters = [
            ctypes.string_at(pointers[index], dtype.itemsize)
            for index, dtype in enumerate(_list_parameter_dtypes(code, entry))
        ]
        grid, block = tuple(sizes[:3]), tuple(sizes[3:6])
        self.actions.append(("launch", stream))
        self.launches.append(
            Launch(code, entry.decode(), device, grid, block, sizes[6], stream, parameters)
        )


class InterfaceArray:
    def __init__(self, array, **overrides):
        self.array, self.dtype = array, array.dtype
        self.__cuda_array_interface__ = {**array.__array_interface__, **overrides}


class DLPackArray:
    """Exports NumPy's real capsule, and reports a CUDA device."""

    def __init__(self, array, device=0):
        self.array, self.device, self.streams = array, device, []

    def __dlpack_device__(self):
        return 2, self.device

    def __dlpack__(self, stream, **options):
        self.streams.append(stream)
        return self.array.__dlpack__(**options)


class UnversionedDLPackArray(DLPackArray):
    def __dlpack__(self, stream):
        return super().__dlpack__(stream)


# By library and device.
CURRENT_STREAMS = {}


class Tensor:
    """The part of torch.Tensor that the runtime uses. The hardware suite tests the real one."""

    def __init__(self, array, index=0):
        self.array, self.shape, self.dtype = array, array.shape, f"torch.{array.dtype}"
        self.is_cuda, self.device = index >= 0, f"cuda:{index}" if index >= 0 else "cpu"
        self.get_device, self.data_ptr = lambda: index, lambda: array.ctypes.data
        self.is_neg = self.is_conj = lambda: False
        self.is_contiguous = lambda: array.flags.c_contiguous
        self.stride = lambda: tuple(stride // array.itemsize for stride in array.strides)


class CuPyArray:
    def __init__(self, array, device=0):
        self.array, self.data = array, SimpleNamespace(ptr=array.ctypes.data, device_id=device)

    def __getattr__(self, name):
        return getattr(self.array, name)


def _create_library(**members):
    return type("Library", (), members)


MOCK_LIBRARIES = {
    "torch": _create_library(
        Tensor=Tensor,
        _C=SimpleNamespace(
            _cuda_getCurrentRawStream=lambda device: CURRENT_STREAMS.get(("torch", device), 0)
        ),
    ),
    "cupy": _create_library(
        ndarray=CuPyArray,
        cuda=SimpleNamespace(
            get_current_stream=lambda device: SimpleNamespace(
                ptr=CURRENT_STREAMS.get(("cupy", device), 0)
            )
        ),
    ),
}
