"""`load`: compiles a source with its manifest, through the disk cache, for the runtime."""

from __future__ import annotations

import json
import re
import tempfile
import warnings
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from ._diagnostics import InputError, KernelWarning
from ._jobs import Job, Source, SourceText, create_snapshot, format_option

if TYPE_CHECKING:
    from typing_extensions import Unpack

    from ._mlir_libs._options import CompileOptions
    from .runtime import Module

# The files in a target's `link` list affect the output, but are not in the cache key.
_LINK_LIST = re.compile(rb"\blink\s*=\s*\[")
# These match op names in text and, between null bytes, in the string table of MLIR bytecode.
_GLOBAL_VARIABLE = re.compile(rb"(memref|mlir)\.global|\0global\0")
_GPU_FUNCTION = re.compile(rb"gpu\.(func|launch)|\0gpu\0")


def _compile_to_payload(source: SourceText, options: Mapping[str, str]) -> bytes:
    """Returns a line of JSON with the manifest and the warnings, and then the code."""
    with tempfile.TemporaryDirectory(prefix="gpusafe-") as directory:
        manifest_path = Path(directory, "manifest.json")
        job = Job("COMPILE", source, {**options, "manifest": manifest_path}, function_name="load")
        code = job.execute(issues_warnings=False)
        manifest = json.loads(manifest_path.read_bytes())
    header = {"manifest": manifest, "warnings": list(map(str, job.get_diagnostics()))}
    return json.dumps(header).encode() + b"\n" + code


def _compile_with_cache(
    source: SourceText, options: Mapping[str, str]
) -> tuple[bytes, dict[str, Any], list[str]]:
    """Returns the code, the manifest and the text of each warning."""
    from . import _cache

    if _LINK_LIST.search(source.text) or options.get("print_after_all") == "true":
        payload = _compile_to_payload(source, options)
    else:
        key = _cache.compute_key(source.text, source.name, options)
        payload = _cache.read_entry(key) or b""
        if not payload:
            payload = _compile_to_payload(source, options)
            _cache.write_entry(key, payload)
    header_line, _, code = payload.partition(b"\n")
    header = json.loads(header_line)
    return code, header["manifest"], header["warnings"]


def _create_module(source: SourceText, options: Mapping[str, str], specialize: bool) -> Module:
    from .runtime import Module

    def compile_for_block(block: tuple[int, int, int]) -> Module:
        block_options = {**options, "variant_block_size": format_option(block)}
        # Its warnings would repeat those of the first compilation.
        code, manifest, _ = _compile_with_cache(source, block_options)
        return Module(code, manifest)

    code, manifest, messages = _compile_with_cache(source, options)
    for message in messages:
        warnings.warn(message, KernelWarning, stacklevel=3)
    # Only a gpu.func has variants, and each compilation would have its own global variables.
    can_specialize = (
        options.get("opt_level") not in ("0", "1")
        and "variant_block_size" not in options
        and _GPU_FUNCTION.search(source.text)
        and not _GLOBAL_VARIABLE.search(source.text)
    )
    return Module(code, manifest, compile_for_block if specialize and can_specialize else None)


def load(
    source: Source,
    target: str | None = None,
    emit: Literal["asm", "bin"] | None = None,
    specialize: bool = True,
    **options: Unpack[CompileOptions],
) -> Module:
    """Compiles `source` for the current CUDA device, or for `target`, and returns its kernels.

    `options` are those of `compile`. With a `target`, no driver is needed until the first launch.
    With `specialize`, a kernel that declares no block size is compiled for each one that is used.
    """
    from .runtime import DriverError, NoDeviceError, _driver

    if options.get("manifest") is not None:
        raise TypeError("load() got an unexpected keyword argument 'manifest'; use Module.save")
    if emit not in (None, "asm", "bin"):
        raise InputError(f"`emit` is {emit!r}; expected 'asm' or 'bin'")
    if target is not None and not str(target).startswith("sm_"):
        raise InputError(f"`target` is {target!r}; expected an NVIDIA chip, such as 'sm_90'")
    text = create_snapshot(source)
    formatted = {name: format_option(value) for name, value in options.items() if value is not None}
    formatted["emit"] = emit or "asm"
    if target is not None:
        return _create_module(text, {**formatted, "target": target}, specialize)

    try:
        device = _driver.get_current_device()
    except NoDeviceError as error:
        message = f"{error}; to compile without a GPU, pass a target, such as target='sm_90'"
        raise NoDeviceError(message, error.status) from None
    formatted["target"] = _driver.get_device_target(device)
    module = _create_module(text, formatted, specialize)
    with _driver.enter_device(device) as context:
        try:
            module.get_library(context)
        except DriverError as error:
            if emit or error.status != "CUDA_ERROR_UNSUPPORTED_PTX_VERSION":
                raise
            # A driver runs cubins from any toolkit of its major version, but no newer PTX.
            module = _create_module(text, {**formatted, "emit": "bin"}, specialize)
            module.get_library(context)
    return module
