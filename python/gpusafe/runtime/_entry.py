"""The parameter layout of one PTX entry, and its function in each context."""

import ctypes
import itertools
import struct
from collections.abc import Callable, Sequence
from typing import Any

from ._driver import Context, Function, Library

# The driver copies each parameter, so only the host's own loads need an alignment.
_FIELD_ALIGNMENT = 8


class Entry:
    """The original entry of a kernel, or a variant. `formats` are its parameters' for `struct`."""

    def __init__(
        self, name: str, formats: Sequence[str], get_library: Callable[[Context], Library]
    ) -> None:
        self.name = name
        self._formats = formats
        self._get_library = get_library
        sizes = [struct.calcsize(f"<{field_format}") for field_format in formats]
        paddings = [-size % _FIELD_ALIGNMENT for size in sizes]
        padded_sizes = [size + padding for size, padding in zip(sizes, paddings, strict=True)]
        *self._offsets, self._total_bytes = itertools.accumulate(padded_sizes, initial=0)
        layout = "".join(f"{field}{count}x" for field, count in zip(formats, paddings, strict=True))
        self.pack_into = struct.Struct(f"<{layout}").pack_into
        # Results of `create_buffer` that no launch is using. The bindings release the GIL while
        # the driver reads a buffer, so each concurrent launch takes its own.
        self.idle_buffers: list[tuple[Any, int, Any]] = []
        self.functions: dict[Context, Function] = {}

    def create_buffer(self) -> tuple[Any, int, Any]:
        """Returns storage for `pack_into`, the address of its `kernelParams`, and their owner."""
        storage = (ctypes.c_uint64 * (self._total_bytes // _FIELD_ALIGNMENT))()
        addresses = [ctypes.addressof(storage) + offset for offset in self._offsets]
        pointers = (ctypes.c_void_p * len(addresses))(*addresses)
        return storage, ctypes.addressof(pointers), pointers

    def load_function(self, context: Context) -> Function:
        function = self._get_library(context).get_function(self.name)
        return self.functions.setdefault(context, function)

    def pack_separately(self, values: Sequence[Any]) -> tuple[bytes, ...]:
        pairs = zip(self._formats, values, strict=True)
        return tuple(struct.pack(f"<{field_format}", value) for field_format, value in pairs)
