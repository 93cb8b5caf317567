add_gpusafe_library(GpuSafeTarget USES GpuSafeConversion)

add_subdirectory(AMDGPU)
add_subdirectory(CodeGen)
add_subdirectory(LLVMIR)
add_subdirectory(NVPTX)
add_subdirectory(Optimizer)
add_subdirectory(SPIRV)
