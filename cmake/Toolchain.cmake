# Checks the compiler, and finds MLIR.

# Clang must also use GCC 16's library, so the check is on that.
include(CheckSourceCompiles)
check_source_compiles(CXX [[
  #include <version>
  static_assert(_GLIBCXX_RELEASE >= 16 && __cpp_explicit_this_parameter);
  int main() {}]] GPUSAFE_COMPILER_IS_RECENT)
if(NOT GPUSAFE_COMPILER_IS_RECENT)
  unset(GPUSAFE_COMPILER_IS_RECENT CACHE)
  message(FATAL_ERROR "GpuSafe needs GCC 16, or clang 22 with GCC 16's libstdc++, but "
    "${CMAKE_CXX_COMPILER} is ${CMAKE_CXX_COMPILER_ID} ${CMAKE_CXX_COMPILER_VERSION}. "
    "Name another in CC and CXX, and configure a new directory.")
endif()

# If the caller names no MLIR, as under pip, use the MLIR 22 whose llvm-config is on PATH.
if(NOT MLIR_DIR AND NOT DEFINED ENV{MLIR_DIR} AND (NOT CMAKE_PREFIX_PATH OR SKBUILD))
  foreach(config llvm-config-22 llvm-config)
    execute_process(COMMAND ${config} --version --prefix OUTPUT_VARIABLE llvm_config_output ERROR_QUIET)
    if(llvm_config_output MATCHES "^22\\.[^\n]*\n([^\n]+)")
      set(MLIR_DIR ${CMAKE_MATCH_1}/lib/cmake/mlir CACHE PATH "The directory of MLIRConfig.cmake" FORCE)
      break()
    endif()
  endforeach()
endif()

find_package(MLIR CONFIG)
if(NOT MLIR_FOUND)
  message(FATAL_ERROR "GpuSafe needs MLIR 22. Set MLIR_DIR, or on Debian run: apt-get install "
    "libmlir-22-dev mlir-22-tools llvm-22-dev lld-22 libzstd-dev zlib1g-dev")
endif()
if(NOT LLVM_VERSION_MAJOR EQUAL 22)
  message(FATAL_ERROR "GpuSafe needs MLIR 22, but ${MLIR_DIR} is ${LLVM_PACKAGE_VERSION}")
endif()
