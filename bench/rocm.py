"""Compiles HIP and OpenCL to LLVM IR, with clang and the device libraries in $ROCM_PATH."""

from pathlib import Path

from bench import paths
from bench.tools import Unavailable, run_command

_ROCPRIM = Path("/usr/include/rocprim")


def _get_hip_flags(cpu: str) -> list[str]:
    if not _ROCPRIM.exists():
        raise Unavailable("install Debian's librocprim-dev")
    is_gfx9 = cpu.startswith("gfx9")
    return [
        "--cuda-device-only",
        f"--offload-arch={cpu}",
        "--rocm-path=/usr",
        "-std=c++23",
        # HIP 5 expects this macro of the compiler.
        f"-D__AMDGCN_WAVEFRONT_SIZE={64 if is_gfx9 else 32}",
        # rocPRIM 5 does not know that gfx11 lacks the DPP broadcasts.
        *([] if is_gfx9 else ["-DROCPRIM_DISABLE_DPP", "-DROCPRIM_DETAIL_USE_DPP=false"]),
    ]


def emit_device_ir(source: Path, cpu: str, *flags: str) -> str:
    if source.suffix == ".hip":
        language = _get_hip_flags(cpu)
    else:
        language = ["--target=amdgcn-amd-amdhsa", f"-mcpu={cpu}", "-cl-std=CL2.0"]
    libraries = f"--rocm-device-lib-path={paths.find_rocm_bitcode()}"
    return run_command(
        "clang", *language, libraries, "-O3", *flags, "-S", "-emit-llvm", source, "-o", "-"
    )
