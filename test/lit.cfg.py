"""No test is conditional on a tool: a test whose tool is missing fails."""

import os
from pathlib import Path

import lit.formats

source, build = Path(config.source_root), Path(config.build_root)
config.name = "GpuSafe"
config.test_format = lit.formats.ShTest()
config.suffixes = [".cu", ".ll", ".mlir", ".test"]
config.excludes = ["Inputs"]
config.test_source_root = str(source / "test")
config.test_exec_root = str(build / "test")
# In seconds. lit's --timeout overrides it.
if not lit_config.maxIndividualTestTime:
    lit_config.maxIndividualTestTime = 3600 if config.sanitize else 900


def find_toolkit(name, variable):
    """Returns the toolkit that ./dev installed, or else the machine's."""
    return build / name if (build / name).exists() else Path(os.environ.get(variable, name))


cuda, rocm = find_toolkit("cuda", "CUDA_HOME"), find_toolkit("rocm", "ROCM_PATH")
vulkan = find_toolkit("vulkan", "VULKAN_SDK")
tool_directories = [build / "bin", config.llvm_tools, cuda / "bin", vulkan / "bin"]
path = os.pathsep.join(map(str, [*tool_directories, config.environment["PATH"]]))
python_directories = [source, source / "test", source / "test/Conformance"]
config.environment["GPUSAFE_CACHE_DIR"] = str(build / "test/kernel-cache")
modules = os.pathsep.join(map(str, [*python_directories, build / "python", source / "python"]))
config.environment.update(PATH=path, CUDA_HOME=str(cuda), ROCM_PATH=str(rocm), PYTHONPATH=modules)
config.environment.update(GPUSAFE_VERIFY_EACH="1")
config.environment.update(PYTHONDONTWRITEBYTECODE="1", OPENBLAS_NUM_THREADS="1")
if config.sanitize:
    # MLIR and LLVM are not instrumented, and would not undo what their headers poison here.
    asan = "allow_user_poisoning=0:detect_container_overflow=0:abort_on_error=1"
    ubsan = "print_stacktrace=1:halt_on_error=1:abort_on_error=1"
    for name, options in {"ASAN_OPTIONS": asan, "UBSAN_OPTIONS": ubsan}.items():
        config.environment[name] = f"{options}:{os.environ.get(name, '')}"
config.substitutions += [
    ("%python", config.python),
    ("%cmake", config.cmake),
    ("%compilers", config.compilers),
    ("%root", str(source)),
    ("%build", str(build)),
    ("%cases", str(source / "test/Inputs/arith")),
    ("%convergence", str(source / "test/Inputs/convergence")),
    ("%nonuniform", str(source / "test/Inputs/nonuniform")),
    ("%tails", str(source / "test/Inputs/tails")),
    ("%cuda", str(cuda)),
    ("%vulkan", str(vulkan)),
    ("%evaluate-ptx", f"{config.python} {source}/test/Target/Inputs/check_ptx.py"),
    ("%evaluate-gcn", f"{config.python} -m Evaluators.gcn"),
    ("%launch", f"{config.python} -m Interpreter.Inputs.launcher"),
    ("%runner-utils", f"{config.llvm_tools}/../lib/libmlir_c_runner_utils.so"),
]
