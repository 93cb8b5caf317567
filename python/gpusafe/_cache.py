"""The disk cache of `gpusafe.load`.

An entry is one file, named by its key. It is replaced atomically and starts with a checksum, so
concurrent processes need no lock, and a damaged entry is a miss. The cache never raises.
"""

import contextlib
import hashlib
import json
import os
import shutil
import sys
from collections.abc import Iterator, Mapping
from pathlib import Path

from .runtime._module import write_atomically

_PACKAGE_DIRECTORY = Path(__file__).resolve().parent
_TOOLKIT_FILES = ("bin/ptxas", "nvvm/libdevice/libdevice.10.bc")
# Change this with the content of an entry.
_FORMAT_VERSION = 1
_CHECKSUM_BYTES = 32


def _find_cache_directory() -> Path | None:
    if (directory := os.environ.get("GPUSAFE_CACHE_DIR")) is not None:
        return Path(directory) if directory else None
    user_directory = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")
    return Path(user_directory, "gpusafe", "kernels") if os.path.isabs(user_directory) else None


def _list_toolkit_roots() -> Iterator[Path | None]:
    """Yields every directory that lib/Target/CodeGen/Toolkit.cpp may search, in its order."""
    for variable in ("CUDA_HOME", "CUDA_PATH", "CUDA_ROOT"):
        yield Path(os.environ[variable]) if os.environ.get(variable) else None
    ptxas = shutil.which("ptxas")
    yield Path(ptxas).resolve().parent.parent if ptxas else None
    yield _PACKAGE_DIRECTORY.parent / "nvidia/cu13"
    yield Path(sys.executable).resolve().parent.parent / "cuda"
    yield Path("/usr/local/cuda")


def _identify_file(path: Path) -> list[object] | None:
    """Hashing the compiler would take longer than most compilations."""
    try:
        status = path.stat()
    except OSError:
        return None
    return [str(path.resolve()), status.st_size, status.st_mtime_ns]


def compute_key(source: bytes, source_name: bytes, options: Mapping[str, str]) -> str:
    """Returns a digest of the input, of this build of GpuSafe and of the CUDA toolkit."""
    compiler = sorted(_PACKAGE_DIRECTORY.glob("_mlir_libs/libGpuSafe*"))
    description = [
        _FORMAT_VERSION,
        hashlib.sha256(source).hexdigest(),
        source_name.hex(),
        sorted(options.items()),
        list(map(_identify_file, compiler)),
        [
            root and [_identify_file(root / name) for name in _TOOLKIT_FILES]
            for root in _list_toolkit_roots()
        ],
    ]
    return hashlib.sha256(json.dumps(description).encode()).hexdigest()


def _compute_checksum(key: str, payload: bytes) -> bytes:
    return hashlib.sha256(key.encode() + payload).digest()


def read_entry(key: str) -> bytes | None:
    directory = _find_cache_directory()
    try:
        content = (directory / key).read_bytes() if directory else b""
    except OSError:
        return None
    checksum, payload = content[:_CHECKSUM_BYTES], content[_CHECKSUM_BYTES:]
    return payload if checksum == _compute_checksum(key, payload) else None


def write_entry(key: str, payload: bytes) -> None:
    if directory := _find_cache_directory():
        with contextlib.suppress(OSError):
            directory.mkdir(mode=0o700, parents=True, exist_ok=True)
            write_atomically(directory / key, _compute_checksum(key, payload) + payload)
