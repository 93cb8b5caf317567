# Installs the targets, the public headers and the package files for find_package(GpuSafe).

include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

add_library(GpuSafe INTERFACE)
target_link_libraries(GpuSafe INTERFACE GpuSafeDriver)

get_property(libraries GLOBAL PROPERTY GPUSAFE_LIBRARIES)
foreach(name ${libraries} GpuSafeCAPI GpuSafePlugin)
  string(REGEX REPLACE ^GpuSafe "" short ${name})
  set_target_properties(${name} PROPERTIES EXPORT_NAME ${short})
endforeach()
target_compile_features(GpuSafeIR INTERFACE cxx_std_23)
if(NOT LLVM_ENABLE_RTTI)
  target_compile_options(GpuSafeIR INTERFACE $<$<COMPILE_LANGUAGE:CXX>:-fno-rtti>)
endif()

install(TARGETS GpuSafe ${libraries} GpuSafeCAPI GpuSafePlugin gpusafe gpusafe-opt
  EXPORT GpuSafeTargets LIBRARY DESTINATION ${CMAKE_INSTALL_LIBDIR}
  INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})

# Installs each header in ARGN and, transitively, each header of ours that it includes.
function(gpusafe_install_headers)
  set(worklist ${ARGN})
  set(installed_headers)
  while(worklist)
    list(POP_FRONT worklist header)
    if(header IN_LIST installed_headers)
      continue()
    endif()
    list(APPEND installed_headers ${header})
    if(header MATCHES "\\.inc$")
      set(path ${PROJECT_BINARY_DIR}/include/${header})
    else()
      set(path ${PROJECT_SOURCE_DIR}/include/${header})
      file(STRINGS ${path} includes REGEX "^#?include \"GpuSafe")
      list(TRANSFORM includes REPLACE "^[^\"]*\"([^\"]*)\".*" "\\1")
      list(APPEND worklist ${includes})
    endif()
    cmake_path(GET header PARENT_PATH directory)
    install(FILES ${path} DESTINATION ${CMAKE_INSTALL_INCLUDEDIR}/${directory})
  endwhile()
endfunction()

# The headers that the manual names.
gpusafe_install_headers(
  gpusafe_assume.h
  GpuSafe-c/Dialect.h
  GpuSafe-c/Job.h
  GpuSafe/Analysis/Uniformity.h
  GpuSafe/Check/Check.h
  GpuSafe/Conversion/Patterns.h
  GpuSafe/Driver/CheckFile.h
  GpuSafe/Driver/Compile.h
  GpuSafe/Driver/Init.h
  GpuSafe/Driver/Pipelines.h
  GpuSafe/Driver/Run.h
  GpuSafe/Interpreter/HostProgram.h
  GpuSafe/Interpreter/Kernel.h
  GpuSafe/IR/GpuSafeOps.h
  GpuSafe/IR/LaneBehavior.h
  GpuSafe/IR/LaneBehavior.td
  GpuSafe/Repair/Repair.h
  GpuSafe/Transforms/Fold.h)

set(package ${CMAKE_INSTALL_LIBDIR}/cmake/GpuSafe)
configure_package_config_file(${CMAKE_CURRENT_LIST_DIR}/GpuSafeConfig.cmake.in
  package/GpuSafeConfig.cmake INSTALL_DESTINATION ${package} PATH_VARS CMAKE_INSTALL_INCLUDEDIR)
write_basic_package_version_file(package/GpuSafeConfigVersion.cmake COMPATIBILITY SameMinorVersion)
install(DIRECTORY ${PROJECT_BINARY_DIR}/package/ DESTINATION ${package})
install(EXPORT GpuSafeTargets NAMESPACE GpuSafe:: DESTINATION ${package})
