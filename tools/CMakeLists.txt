add_gpusafe_objects(GpuSafeMain
  gpusafe/CheckCommand.cpp
  gpusafe/Command.cpp
  gpusafe/CompileCommand.cpp
  gpusafe/gpusafe.cpp
  gpusafe/RunCommand.cpp)
target_compile_definitions(GpuSafeMain PRIVATE GPUSAFE_VERSION="${PROJECT_VERSION}")
add_gpusafe_command(gpusafe gpusafeMain GpuSafeMain)
# Loading and relocating the shared MLIR and LLVM takes longer than compiling a small kernel.
if(CMAKE_SYSTEM_NAME STREQUAL Linux AND EXISTS ${LLVM_LIBRARY_DIR}/libMLIRIR.a AND
    EXISTS ${LLVM_LIBRARY_DIR}/libLLVMCore.a AND NOT GPUSAFE_SANITIZE)
  gpusafe_link_archives(gpusafe)
  target_link_options(gpusafe PRIVATE -no-pie)
else()
  target_link_libraries(gpusafe PRIVATE GpuSafeDriver)
endif()

# This one shares MLIR with the plugins that it loads.
add_gpusafe_objects(GpuSafeOptMain gpusafe-opt/gpusafe-opt.cpp)
add_gpusafe_command(gpusafe-opt gpusafeOptMain GpuSafeOptMain GpuSafeDriver)
