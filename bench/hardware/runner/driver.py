"""The memory, textures, tensor maps and events that the suite needs beside gpusafe.runtime."""

import ctypes
from collections.abc import Sequence
from typing import Any

from bench.hardware.runner.manifest import TensorMap
from gpusafe.runtime import Context, call_driver, load_bindings

_TENSOR_MAP_SIZE = 128
# The size of each element type of a tensor map, in the order of CUtensorMapDataType.
TENSOR_ELEMENT_BYTES = {"u8": 1, "u16": 2, "u32": 4, "s32": 4, "u64": 8, "s64": 8, "f16": 2}
TENSOR_ELEMENT_BYTES |= {"f32": 4, "f64": 8, "bf16": 2, "f32.ftz": 4, "tf32": 4, "tf32.ftz": 4}


class Device:
    """The current GPU, or else the first. All work goes to the default stream.

    After a kernel's fault, every call in the process raises DriverError.
    """

    def __init__(self) -> None:
        self.context = Context.get_current()
        self._bindings = load_bindings()

    def describe(self) -> str:
        name = call_driver("cuDeviceGetName", 256, self.context.device).partition(b"\0")[0]
        version = call_driver("cuDriverGetVersion")
        cuda = f"{version // 1000}.{version % 1000 // 10}"
        return f"{name.decode()} ({self.context.get_target()}), driver for CUDA {cuda}"

    def allocate(self, size: int) -> int:
        return int(call_driver("cuMemAlloc", size))

    def free(self, address: int) -> None:
        call_driver("cuMemFree", address)

    def write(self, address: int, data: bytes) -> None:
        call_driver("cuMemcpyHtoD", address, data, len(data))

    def copy(self, target: int, source: int, size: int) -> None:
        call_driver("cuMemcpyDtoD", target, source, size)

    def read(self, address: int, size: int) -> bytearray:
        data = bytearray(size)
        call_driver("cuMemcpyDtoH", data, address, size)
        return data

    def create_texture(self, address: int, size: int) -> int:
        """Returns the handle of a texture whose texels are the floats at `address`."""
        cuda = self._bindings
        resource = cuda.CUDA_RESOURCE_DESC()
        resource.resType = cuda.CUresourcetype.CU_RESOURCE_TYPE_LINEAR
        resource.res.linear.devPtr = address
        resource.res.linear.format = cuda.CUarray_format.CU_AD_FORMAT_FLOAT
        resource.res.linear.numChannels = 1
        resource.res.linear.sizeInBytes = size
        return int(call_driver("cuTexObjectCreate", resource, cuda.CUDA_TEXTURE_DESC(), None))

    def free_texture(self, handle: int) -> None:
        call_driver("cuTexObjectDestroy", handle)

    def encode_tensor_map(self, address: int, tensor_map: TensorMap) -> bytes:
        """Returns the CUtensorMap of the tensor at `address`."""
        cuda = self._bindings

        def convert(integer_type: Any, values: Sequence[int]) -> list[Any]:
            return [integer_type(value) for value in reversed(values)]

        element_bytes = TENSOR_ELEMENT_BYTES[tensor_map.type]
        strides = [stride * element_bytes for stride in tensor_map.strides[:-1]]
        box: list[object] = [convert(cuda.cuuint32_t, tensor_map.box)]
        if tensor_map.lower:
            pixels, channels = tensor_map.box
            box = [convert(int, tensor_map.lower), convert(int, tensor_map.upper), channels, pixels]
        encoded = call_driver(
            "cuTensorMapEncodeIm2col" if tensor_map.lower else "cuTensorMapEncodeTiled",
            cuda.CUtensorMapDataType([*TENSOR_ELEMENT_BYTES].index(tensor_map.type)),
            len(tensor_map.shape),
            address,
            convert(cuda.cuuint64_t, tensor_map.shape),
            # Rank 1 has no strides, for which the bindings would pass a null pointer.
            convert(cuda.cuuint64_t, strides or [0]),
            *box,
            convert(cuda.cuuint32_t, tensor_map.element_strides),
            cuda.CUtensorMapInterleave.CU_TENSOR_MAP_INTERLEAVE_NONE,
            cuda.CUtensorMapSwizzle((0, 32, 64, 128).index(tensor_map.swizzle)),
            cuda.CUtensorMapL2promotion.CU_TENSOR_MAP_L2_PROMOTION_NONE,
            cuda.CUtensorMapFloatOOBfill(int(tensor_map.fill == "nan")),
        )
        return ctypes.string_at(encoded.getPtr(), _TENSOR_MAP_SIZE)

    def synchronize(self) -> None:
        call_driver("cuCtxSynchronize")

    def record_event(self) -> Any:
        """Returns an event at this point of the stream, for `get_elapsed_microseconds`."""
        event = call_driver("cuEventCreate", 0)
        call_driver("cuEventRecord", event, 0)
        return event

    def get_elapsed_microseconds(self, start: Any, end: Any) -> float:
        """Returns the time between two finished events, and destroys them."""
        milliseconds: float = call_driver("cuEventElapsedTime", start, end)
        call_driver("cuEventDestroy", start)
        call_driver("cuEventDestroy", end)
        return 1000 * milliseconds
