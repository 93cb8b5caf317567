"""Reads the address, layout, device and stream of an array of any library.

`READERS[type(array)](array)` returns an `ArrayView`. PyTorch and CuPy have readers of their own,
because the two protocols cost several microseconds for each array.
"""

import functools
import operator
import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from . import _dlpack
from ._driver import LEGACY_STREAM
from ._errors import RejectedValueError


@dataclass(eq=False, slots=True)
class Producer:
    """The library that an array comes from, on one device."""

    # None if only the driver can tell, from `address`.
    device: int | None
    # Returns the stream on which the library queues its work on the array, if it is known.
    get_stream: Callable[[], int] | None = None
    address: int = 0
    # If set, the array must not be written, and this completes "the array ...".
    read_only_reason: str = ""
    # The array's DLPack capsule. DLPack cannot order the library's later work, such as freeing
    # the array, after a kernel, so a launch with a capsule waits until the kernel has finished.
    capsule: object = None


# For arguments that are plain addresses.
NO_PRODUCER = Producer(None)

# The address of the first element, the shape, the strides in elements (None means row-major), the
# NumPy name of the dtype, and the producer. A plain tuple is much faster to create than a class.
ArrayView = tuple[int, Sequence[int], Sequence[int] | None, str, Producer]
Reader = Callable[[Any], ArrayView]


class DeviceArray:
    """Device memory that the caller manages, as the argument for a memref or a pointer.

    `dtype` is a NumPy name, such as "float32". `strides` counts elements, and None is row-major.
    """

    def __init__(
        self,
        address: int,
        shape: Sequence[int],
        dtype: str = "float32",
        strides: Sequence[int] | None = None,
        device: int = 0,
    ) -> None:
        self.address = operator.index(address)
        self.shape = tuple(map(operator.index, shape))
        self.dtype = str(dtype)
        self.strides = None if strides is None else tuple(map(operator.index, strides))
        self.device = operator.index(device)
        if not 0 <= self.address < 2**64:
            raise ValueError(f"`address` is {address}; expected 0 to 2**64 - 1")
        if not all(0 <= size < 2**63 for size in self.shape):
            raise ValueError(f"`shape` is {self.shape}; expected sizes from 0 to 2**63 - 1")
        if self.strides is not None and len(self.strides) != len(self.shape):
            raise ValueError(f"`strides` has {len(self.strides)} items; expected {len(self.shape)}")


@functools.cache
def _get_streamless_producer(device: int) -> Producer:
    return Producer(device)


def _read_device_array(array: DeviceArray) -> ArrayView:
    producer = _get_streamless_producer(array.device)
    return array.address, array.shape, array.strides, array.dtype, producer


def _convert_byte_strides(strides: Sequence[int], element_bytes: int) -> tuple[int, ...]:
    if any(stride % element_bytes for stride in strides):
        raise RejectedValueError(
            f"has strides of {tuple(strides)} bytes; expected multiples of {element_bytes}"
        )
    return tuple(stride // element_bytes for stride in strides)


@functools.cache
def _create_torch_reader(torch: Any) -> Reader:
    # The public function creates a Stream object, which takes longer than the rest of a launch.
    get_stream = getattr(torch._C, "_cuda_getCurrentRawStream", None) or (
        lambda device: torch.cuda.current_stream(device).cuda_stream
    )
    get_dtype_name = functools.cache(lambda dtype: str(dtype).removeprefix("torch."))
    get_producer = functools.cache(
        lambda device: Producer(device, functools.partial(get_stream, device))
    )

    def read_tensor(tensor: Any) -> ArrayView:
        if not tensor.is_cuda:
            raise RejectedValueError(f"is on the device '{tensor.device}'; expected a CUDA device")
        dtype = get_dtype_name(tensor.dtype)
        # PyTorch applies these two bits when it reads an element, so memory holds other values.
        if tensor.is_neg() or (dtype[0] == "c" and tensor.is_conj()):
            raise RejectedValueError("is a lazy view; call resolve_conj() and resolve_neg() first")
        try:
            strides = None if tensor.is_contiguous() else tensor.stride()
            address = tensor.data_ptr()
            return address, tensor.shape, strides, dtype, get_producer(tensor.get_device())
        except RuntimeError as error:
            raise RejectedValueError(f"is not a dense tensor: {error}") from error

    return read_tensor


@functools.cache
def _create_cupy_reader(cupy: Any) -> Reader:
    get_current_stream = cupy.cuda.get_current_stream
    get_dtype_name = functools.cache(str)
    get_producer = functools.cache(
        lambda device: Producer(device, lambda: get_current_stream(device).ptr)
    )

    def read_array(array: Any) -> ArrayView:
        memory, strides = array.data, None
        if not array.flags.c_contiguous:
            strides = _convert_byte_strides(array.strides, array.itemsize)
        # An empty array has no allocation, and the device -1.
        producer = get_producer(memory.device_id) if memory.device_id >= 0 else NO_PRODUCER
        return memory.ptr, array.shape, strides, get_dtype_name(array.dtype), producer

    return read_array


def _read_dlpack(array: Any) -> ArrayView:
    try:
        device_type, device = array.__dlpack_device__()
        if device_type in _dlpack.HOST_DEVICE_TYPES:
            raise RejectedValueError("is in host memory; expected an array on a CUDA device")
        if device_type not in _dlpack.CUDA_DEVICE_TYPES:
            raise RejectedValueError(f"has the DLPack device type {device_type}; expected CUDA")
        try:
            capsule = array.__dlpack__(stream=LEGACY_STREAM, max_version=(1, 0))
        except TypeError:
            capsule = array.__dlpack__(stream=LEGACY_STREAM)
        tensor = _dlpack.read_capsule(capsule)
    except (AttributeError, BufferError, RuntimeError, TypeError, ValueError) as error:
        raise RejectedValueError(f"cannot be exported through DLPack: {error}") from error
    producer = Producer(int(device), lambda: LEGACY_STREAM, capsule=capsule)
    if tensor.is_read_only:
        producer.read_only_reason = "is read-only"
    elif getattr(array, "_npy_value", None) is not None:
        producer.read_only_reason = "has a host copy that JAX would not update; pass a new array"
    return tensor.address, tensor.shape, tensor.strides, tensor.dtype, producer


_DTYPE_KINDS = {"i": "int", "u": "uint", "f": "float", "c": "complex"}


def _read_array_interface(array: Any, interface: Any) -> ArrayView:
    (address, is_read_only), typestr = interface["data"], interface["typestr"]
    byte_order, kind, element_bytes = typestr[0], typestr[1], int(typestr[2:])
    dtype = "bool" if kind == "b" else f"{_DTYPE_KINDS.get(kind, 'void')}{8 * element_bytes}"
    if kind == "V":
        # The protocol has no code for bfloat16 or the 8-bit floats.
        dtype = str(getattr(array, "dtype", dtype))
    if byte_order == ">" and element_bytes > 1:
        raise RejectedValueError(f"has the big-endian type {typestr!r}; expected little-endian")
    if interface.get("mask") is not None:
        raise RejectedValueError("is a masked array; expected an array with no mask")
    strides, stream = interface.get("strides"), interface.get("stream")
    if strides is not None:
        strides = _convert_byte_strides(strides, element_bytes)
    view = DeviceArray(address or 0, interface["shape"], dtype, strides)
    producer = Producer(None, None if stream is None else lambda: stream, view.address)
    producer.read_only_reason = "is read-only" if is_read_only else ""
    return view.address, view.shape, view.strides, dtype, producer


def _read_by_protocol(array: Any) -> ArrayView:
    # Only DLPack orders a launch after the pending work of JAX, whose interface has no stream.
    is_jax = type(array).__module__.partition(".")[0] in ("jax", "jaxlib")
    try:
        interface = None if is_jax else getattr(array, "__cuda_array_interface__", None)
        if interface is not None:
            return _read_array_interface(array, interface)
    except (ArithmeticError, LookupError, RuntimeError, TypeError, ValueError) as error:
        raise RejectedValueError(f"has an invalid __cuda_array_interface__: {error!r}") from error
    if hasattr(array, "__dlpack__"):
        return _read_dlpack(array)
    raise RejectedValueError(
        f"has the type {type(array).__name__}; expected a CUDA array, with "
        "__cuda_array_interface__ or __dlpack__"
    )


class _ReaderTable(dict[type, Reader]):
    def __missing__(self, array_type: type) -> Reader:
        # A library that has not been imported has no arrays.
        torch, cupy = sys.modules.get("torch"), sys.modules.get("cupy")
        reader: Reader = _read_by_protocol
        if issubclass(array_type, DeviceArray):
            reader = _read_device_array
        elif issubclass(array_type, getattr(torch, "Tensor", ())):
            reader = _create_torch_reader(torch)
        elif issubclass(array_type, getattr(cupy, "ndarray", ())):
            reader = _create_cupy_reader(cupy)
        self[array_type] = reader
        return reader


READERS = _ReaderTable()
