find_package(Python3 3.10 COMPONENTS Interpreter)
find_program(GPUSAFE_LIT NAMES lit llvm-lit HINTS ${LLVM_TOOLS_BINARY_DIR})
if(NOT Python3_FOUND OR NOT GPUSAFE_LIT)
  message(WARNING "The tests need Python and lit, so they are left out")
  return()
endif()

add_gpusafe_tool(gpusafe-list-lanes Models/ListLanes.cpp)
add_gpusafe_tool(gpusafe-list-ops Conformance/ListOps.cpp)
add_subdirectory(Judge)
add_subdirectory(Unit)

configure_file(lit.site.cfg.py.in lit.site.cfg.py @ONLY)
add_test(NAME lit COMMAND ${GPUSAFE_LIT} --verbose ${CMAKE_CURRENT_BINARY_DIR})
set_tests_properties(lit PROPERTIES TIMEOUT 3600)

# This takes minutes and every core, so it comes last and is no lit test.
if(GPUSAFE_PYTHON)
  add_test(NAME pip COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/Python/pip-install ${Python3_EXECUTABLE}
    ${PROJECT_BINARY_DIR})
  set_tests_properties(pip PROPERTIES TIMEOUT 3600 ENVIRONMENT MLIR_DIR=${MLIR_DIR})
endif()
