# Defines the MLIRPythonSources targets, if the installed MLIR lacks them.

set(GPUSAFE_MLIR_SOURCES "$ENV{GPUSAFE_MLIR_SOURCES}" CACHE PATH
  "The directory mlir of llvm-project, for an MLIR that has no Python bindings")
if(TARGET MLIRPythonSources)
  return()
endif()

set(MLIR_SOURCE_DIR ${GPUSAFE_MLIR_SOURCES})
if(NOT MLIR_SOURCE_DIR)
  set(cache $ENV{XDG_CACHE_HOME} $ENV{HOME}/.cache)
  list(GET cache 0 cache)
  set(MLIR_SOURCE_DIR ${cache}/gpusafe/mlir-${LLVM_PACKAGE_VERSION})
  if(NOT EXISTS ${MLIR_SOURCE_DIR})
    message(NOTICE "Getting the sources of MLIR's Python bindings into ${MLIR_SOURCE_DIR}")
    execute_process(
      COMMAND ${CMAKE_CURRENT_LIST_DIR}/fetch-mlir-sources ${MLIR_DIR} ${MLIR_SOURCE_DIR})
  endif()
endif()
if(NOT EXISTS ${MLIR_SOURCE_DIR}/python/CMakeLists.txt)
  message(FATAL_ERROR "The sources of MLIR's Python bindings are not in ${MLIR_SOURCE_DIR}. Set "
    "GPUSAFE_MLIR_SOURCES to the directory mlir of llvm-project ${LLVM_PACKAGE_VERSION}.")
endif()

# Upstream's list of sources also defines a whole package, which is never built.
set(MLIR_BINARY_DIR ${CMAKE_CURRENT_BINARY_DIR}/upstream)
set(MLIR_BINDINGS_PYTHON_INSTALL_PREFIX unused)
set(MLIR_INCLUDE_TESTS OFF)
set(MLIR_BINDINGS_PYTHON_NB_DOMAIN unused)
add_subdirectory(${MLIR_SOURCE_DIR}/python upstream EXCLUDE_FROM_ALL)
