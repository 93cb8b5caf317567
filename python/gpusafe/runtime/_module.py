"""Compiled code with its manifest, and the directory in which both are saved."""

import hashlib
import json
import os
import threading
import uuid
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any

from .._diagnostics import InputError
from ._driver import Context, Library
from ._kernel import CompiledKernel, Kernel
from ._manifest import Dimensions, parse_dimensions, parse_manifest

_MANIFEST_FILE, _PTX_FILE, _CUBIN_FILE = "manifest.json", "kernels.ptx", "kernels.cubin"
_ELF_MAGIC = b"\x7fELF"
# A program that tries many block sizes must not wait for a compilation of each.
_MAX_SPECIALIZATIONS = 8

# Two copies of the code in one context would each have their own global variables.
_load_lock = threading.Lock()


def _replace_load_lock() -> None:
    global _load_lock
    _load_lock = threading.Lock()


# The thread that holds the lock at a fork does not exist in the child.
os.register_at_fork(after_in_child=_replace_load_lock)


def write_atomically(path: Path, content: bytes) -> None:
    """A concurrent reader of `path` sees either its old or its new content."""
    temporary_path = path.with_name(f".{uuid.uuid4().hex}.tmp")
    try:
        temporary_path.write_bytes(content)
        temporary_path.replace(path)
    finally:
        temporary_path.unlink(missing_ok=True)


def _format_directory_name(block: Dimensions) -> str:
    return "block-{}x{}x{}".format(*block)


class Module(Mapping[str, Kernel]):
    """The kernels of PTX or a cubin, by name. `manifest` is the decoded JSON that describes them.

    The code is loaded into each context at its first launch there. For a kernel that declares no
    block size, `specialize(block)` returns the module compiled for `block`.
    """

    __eq__ = object.__eq__
    __hash__ = object.__hash__

    def __init__(
        self,
        code: bytes | str,
        manifest: dict[str, Any],
        specialize: "Callable[[Dimensions], Module] | None" = None,
    ) -> None:
        self._signatures = parse_manifest(manifest)
        self.code = code.encode() if isinstance(code, str) else bytes(code)
        self.manifest = manifest
        self.target: str = manifest["target"]
        self._specialize = specialize
        self._specializations: dict[Dimensions, Module] = {}
        self._libraries: dict[Context, Library] = {}
        self._kernels = {name: self._create_kernel(name) for name in self._signatures}

    def __getitem__(self, name: str) -> Kernel:
        try:
            return self._kernels[name]
        except KeyError:
            raise KeyError(f"no kernel is named {name!r}; the module has {list(self)}") from None

    def __iter__(self) -> Iterator[str]:
        return iter(self._kernels)

    def __len__(self) -> int:
        return len(self._kernels)

    def __repr__(self) -> str:
        return f"<gpusafe module for {self.target}: {', '.join(self)}>"

    def get_library(self, context: Context) -> Library:
        """Returns the code in `context`, which must be current, and loads it if necessary."""
        with _load_lock:
            if context not in self._libraries:
                self._libraries[context] = context.load(self.code)
            return self._libraries[context]

    def _get_compiled_kernel(self, name: str) -> CompiledKernel:
        return CompiledKernel(self._signatures[name], self.get_library)

    def _create_kernel(self, name: str) -> Kernel:
        def get_kernel_for_block(block: Dimensions) -> CompiledKernel:
            module = self._specializations.get(block)
            has_capacity = len(self._specializations) < _MAX_SPECIALIZATIONS
            if module is None and self._specialize and has_capacity:
                module = self._specialize(block)
            if module is None:
                return self._get_compiled_kernel(name)
            return self._specializations.setdefault(block, module)._get_compiled_kernel(name)

        declares_block = self._signatures[name].block_size is not None
        kernel = self._get_compiled_kernel(name)
        return Kernel(kernel, None if declares_block else get_kernel_for_block)

    def save(self, directory: str | os.PathLike[str]) -> None:
        """Writes what `gpusafe.runtime.load` reads, with each block size compiled so far."""
        path = Path(directory)
        path.mkdir(parents=True, exist_ok=True)
        specializations = dict(self._specializations)
        for block, module in specializations.items():
            module.save(path / _format_directory_name(block))
        code_file = _CUBIN_FILE if self.code.startswith(_ELF_MAGIC) else _PTX_FILE
        write_atomically(path / code_file, self.code)
        # Files of an earlier save may remain, so the manifest lists those that belong to it.
        saved = {
            "code": code_file,
            "sha256": hashlib.sha256(self.code).hexdigest(),
            "block_sizes": list(specializations),
        }
        manifest = json.dumps({**self.manifest, "saved": saved})
        write_atomically(path / _MANIFEST_FILE, manifest.encode())


def load(directory: str | os.PathLike[str]) -> Module:
    """Loads a directory that `Module.save` wrote, or that holds manifest.json and kernels.ptx.

    It needs no driver. Raises OSError for a missing file, and InputError for a damaged one.
    """
    path = Path(directory)
    try:
        manifest = json.loads((path / _MANIFEST_FILE).read_bytes())
        saved = manifest.pop("saved", {})
        has_cubin = not (path / _PTX_FILE).exists() and (path / _CUBIN_FILE).exists()
        code_file = saved.get("code", _CUBIN_FILE if has_cubin else _PTX_FILE)
        if code_file not in (_PTX_FILE, _CUBIN_FILE):
            raise ValueError(f"its code is in {code_file!r}; expected {_PTX_FILE} or {_CUBIN_FILE}")
        blocks = [parse_dimensions(block, "a block size") for block in saved.get("block_sizes", ())]
    except (AttributeError, RecursionError, TypeError, ValueError) as error:
        raise InputError(f"{path / _MANIFEST_FILE}: the manifest is invalid: {error}") from None
    code = (path / code_file).read_bytes()
    if saved.get("sha256") not in (None, hashlib.sha256(code).hexdigest()):
        raise InputError(f"{path / code_file} does not match the checksum in {_MANIFEST_FILE}")
    try:
        module = Module(code, manifest)
    except InputError as error:
        raise InputError(f"{path / _MANIFEST_FILE}: {error}") from None
    for block in filter(None, blocks):
        specialization = load(path / _format_directory_name(block))
        if specialization.keys() != module.keys():
            raise InputError(f"{path / _format_directory_name(block)} holds other kernels")
        module._specializations[block] = specialization
    return module
