# The package, in build/python/gpusafe. One library holds GpuSafe, its commands, MLIR and LLVM, and
# exports only C functions. So it needs no LLVM where it runs, and shares no symbol with a host's.

# Upstream's bindings need exceptions, and their warnings are not ours. Their headers return
# references that C++23 moves from, so they do not compile in it.
set_directory_properties(PROPERTIES COMPILE_OPTIONS "-Os;-w;-fexceptions;$<$<COMPILE_LANGUAGE:CXX>:-frtti>")
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_INSTALL_RPATH_USE_LINK_PATH OFF)
add_compile_definitions(NDEBUG MLIR_PYTHON_PACKAGE_PREFIX=gpusafe.)
add_link_options(LINKER:--as-needed)

include(AddMLIRPython)
include(MLIRDetectPythonEnv)
set(MLIR_DETECT_PYTHON_ENV_PRIME_SEARCH OFF)
mlir_configure_python_dev_packages()

# MLIR's own function needs object files, which Debian does not install.
function(add_mlir_aggregate name)
  cmake_parse_arguments(ARG "SHARED;DISABLE_INSTALL" "" "EMBED_LIBS" ${ARGN})
  add_library(${name} SHARED $<TARGET_OBJECTS:GpuSafeCAPIObjects>)
  list(FILTER ARG_EMBED_LIBS INCLUDE REGEX ^MLIRCAPI)
  gpusafe_embed_archives(${name} ${ARG_EMBED_LIBS})
endfunction()

set(MLIR_PYTHON_PACKAGE_PREFIX gpusafe)
include(Upstream.cmake)
set(MLIR_BINDINGS_PYTHON_NB_DOMAIN gpusafe)

set(source ${CMAKE_CURRENT_SOURCE_DIR}/gpusafe)
set(package ${CMAKE_CURRENT_BINARY_DIR}/gpusafe)
declare_mlir_python_sources(GpuSafePythonSources ROOT_DIR ${source}
  SOURCES
    __init__.py
    _arguments.py
    _cache.py
    _commands.py
    _diagnostics.py
    _jobs.py
    _lazy.py
    _loader.py
    _mlir_libs/_site_initialize_0.py
    _tensor_map.py
    dialects/__init__.py
    py.typed
    runtime/__init__.py
    runtime/_arrays.py
    runtime/_dlpack.py
    runtime/_driver.py
    runtime/_entry.py
    runtime/_errors.py
    runtime/_expressions.py
    runtime/_kernel.py
    runtime/_manifest.py
    runtime/_module.py
    runtime/_parameters.py
    runtime/_selector.py
    triton.py)
declare_mlir_dialect_python_bindings(ADD_TO_PARENT GpuSafePythonSources ROOT_DIR ${source}
  DIALECT_NAME gpusafe
  SOURCES dialects/gpusafe.py
  TD_FILE dialects/GpuSafeOps.td
  GEN_ENUM_BINDINGS_TD_FILE dialects/GpuSafeEnums.td)
declare_mlir_python_extension(GpuSafePythonExtension ADD_TO_PARENT GpuSafePythonSources
  MODULE_NAME _gpusafe
  SOURCES native/Module.cpp
  PRIVATE_LINK_LIBS LLVMSupport
  EMBED_CAPI_LINK_LIBS MLIRCAPIRegisterEverything MLIRCAPITransforms)

set(declared affine amdgpu arith builtin cf complex func gpu index llvm math memref nvgpu nvvm
  rocdl scf tensor ub vector)
list(TRANSFORM declared PREPEND MLIRPythonSources.Dialects.)
list(APPEND declared MLIRPythonSources.Core GpuSafePythonSources)

add_mlir_python_common_capi_library(GpuSafePythonCAPI
  INSTALL_COMPONENT GpuSafePythonModules
  INSTALL_DESTINATION gpusafe/_mlir_libs
  OUTPUT_DIRECTORY ${package}/_mlir_libs
  DECLARED_SOURCES ${declared})
add_mlir_python_modules(GpuSafePythonModules
  ROOT_PREFIX ${package}
  INSTALL_PREFIX gpusafe
  DECLARED_SOURCES ${declared}
  COMMON_CAPI_LINK_LIBS GpuSafePythonCAPI)

target_link_libraries(GpuSafePythonCAPI PRIVATE GpuSafeMain GpuSafeOptMain)
gpusafe_link_archives(GpuSafePythonCAPI)
target_link_options(GpuSafePythonCAPI PRIVATE -s LINKER:-z,defs,-Bsymbolic
  LINKER:--version-script,${CMAKE_CURRENT_SOURCE_DIR}/native/Exports.map)

add_gpusafe_command(GpuSafePython.gpusafe gpusafeMain GpuSafePythonCAPI)
add_gpusafe_command(GpuSafePython.gpusafe-opt gpusafeOptMain GpuSafePythonCAPI)
foreach(name gpusafe gpusafe-opt)
  set_target_properties(GpuSafePython.${name} PROPERTIES
    OUTPUT_NAME ${name} RUNTIME_OUTPUT_DIRECTORY ${package}/_mlir_libs INSTALL_RPATH $ORIGIN)
  install(TARGETS GpuSafePython.${name} DESTINATION gpusafe/_mlir_libs COMPONENT GpuSafePythonModules)
  add_dependencies(GpuSafePythonModules GpuSafePython.${name})
endforeach()

add_custom_command(OUTPUT stubs.stamp
  COMMAND ${Python_EXECUTABLE} -B ${CMAKE_CURRENT_SOURCE_DIR}/write_stubs.py ${package}
  COMMAND ${CMAKE_COMMAND} -E touch stubs.stamp
  DEPENDS GpuSafePythonModules GpuSafePythonCAPI write_stubs.py native/Module.cpp
  COMMENT "Writing the stubs of the extension modules")
add_custom_target(GpuSafePython DEPENDS stubs.stamp)
install(DIRECTORY ${package}/_mlir_libs DESTINATION gpusafe COMPONENT GpuSafePythonModules
  FILES_MATCHING PATTERN *.pyi PATTERN __pycache__ EXCLUDE)
