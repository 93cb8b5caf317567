"""Reads the DLTensor in a DLPack capsule. The layouts are those of dlpack.h, version 1."""

import ctypes
from dataclasses import dataclass

from ._errors import RejectedValueError

# kDLCUDA and kDLCUDAManaged.
CUDA_DEVICE_TYPES = (2, 13)
HOST_DEVICE_TYPES = (1, 3)
# DLPACK_FLAG_BITMASK_READ_ONLY, and _IS_COPIED: a write to a copy would be lost.
_READ_ONLY_FLAGS = 0b11
# By DLDataTypeCode. The braces stand for the number of bits.
_DTYPE_NAMES = {
    0: "int{}",
    1: "uint{}",
    2: "float{}",
    4: "bfloat{}",
    5: "complex{}",
    6: "bool",
    7: "float8_e3m4",
    8: "float8_e4m3",
    9: "float8_e4m3b11fnuz",
    10: "float8_e4m3fn",
    11: "float8_e4m3fnuz",
    12: "float8_e5m2",
    13: "float8_e5m2fnuz",
    14: "float8_e8m0fnu",
}


class _Tensor(ctypes.Structure):
    _fields_ = (
        ("data", ctypes.c_uint64),
        ("device_type", ctypes.c_int32),
        ("device_id", ctypes.c_int32),
        ("rank", ctypes.c_int32),
        ("type_code", ctypes.c_uint8),
        ("type_bits", ctypes.c_uint8),
        ("type_lanes", ctypes.c_uint16),
        ("shape", ctypes.POINTER(ctypes.c_int64)),
        ("strides", ctypes.POINTER(ctypes.c_int64)),
        ("byte_offset", ctypes.c_uint64),
    )


class _VersionedTensor(ctypes.Structure):
    _fields_ = (
        ("major_version", ctypes.c_uint32),
        ("minor_version", ctypes.c_uint32),
        ("manager_context", ctypes.c_void_p),
        ("deleter", ctypes.c_void_p),
        ("flags", ctypes.c_uint64),
        ("tensor", _Tensor),
    )


# Setting `argtypes` on ctypes.pythonapi's own functions would affect other packages.
_get_capsule_name = ctypes.PYFUNCTYPE(ctypes.c_char_p, ctypes.py_object)(
    ("PyCapsule_GetName", ctypes.pythonapi)
)
_get_capsule_pointer = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)


@dataclass(frozen=True)
class ExportedTensor:
    address: int
    shape: tuple[int, ...]
    # In elements. None means row-major.
    strides: tuple[int, ...] | None
    dtype: str
    is_read_only: bool


def read_capsule(capsule: object) -> ExportedTensor:
    """Leaves `capsule` unconsumed, so its destructor releases the tensor."""
    name = _get_capsule_name(capsule)
    pointer = _get_capsule_pointer(capsule, name)
    if name == b"dltensor":
        tensor, flags = _Tensor.from_address(pointer), 0
    elif name == b"dltensor_versioned":
        versioned = _VersionedTensor.from_address(pointer)
        if versioned.major_version != 1:
            raise RejectedValueError(f"has DLPack version {versioned.major_version}; expected 1")
        tensor, flags = versioned.tensor, versioned.flags
    else:
        raise RejectedValueError(f"exports a capsule named {name!r}; expected a DLPack tensor")
    dtype = _DTYPE_NAMES.get(tensor.type_code, f"DLPack type {tensor.type_code} of {{}} bits")
    lanes = f" x {tensor.type_lanes}" if tensor.type_lanes != 1 else ""
    return ExportedTensor(
        tensor.data + tensor.byte_offset,
        tuple(tensor.shape[: tensor.rank]) if tensor.rank else (),
        tuple(tensor.strides[: tensor.rank]) if tensor.strides else None,
        dtype.format(tensor.type_bits) + lanes,
        bool(flags & _READ_ONLY_FLAGS),
    )
