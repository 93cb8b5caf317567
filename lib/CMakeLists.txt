# Each library uses only those above it.

add_subdirectory(Support)
add_subdirectory(IR)
add_subdirectory(PTX)
add_subdirectory(Models)
add_subdirectory(Analysis)
add_subdirectory(Transforms)
add_subdirectory(Check)
add_subdirectory(Repair)
add_subdirectory(Conversion)
add_subdirectory(Target)
add_subdirectory(Parser)
add_subdirectory(Interpreter)
add_subdirectory(Driver)

add_gpusafe_objects(GpuSafeCAPIObjects
  CAPI/Dialect.cpp
  CAPI/Job.cpp)

# It holds MLIR's own C API too, whose archives would bring a second copy of MLIR.
add_library(GpuSafeCAPI SHARED $<TARGET_OBJECTS:GpuSafeCAPIObjects>)
gpusafe_embed_archives(GpuSafeCAPI MLIRCAPIConversion MLIRCAPIFunc MLIRCAPIGPU MLIRCAPIIR
  MLIRCAPIInterfaces MLIRCAPILLVM MLIRCAPIRegisterEverything MLIRCAPITransforms)

add_gpusafe_objects(GpuSafePluginObjects Plugin/Plugin.cpp)
set_source_files_properties(Plugin/Plugin.cpp PROPERTIES
  COMPILE_DEFINITIONS GPUSAFE_VERSION="${PROJECT_VERSION}")
add_library(GpuSafePlugin MODULE $<TARGET_OBJECTS:GpuSafePluginObjects>)
set_target_properties(GpuSafePlugin PROPERTIES PREFIX "")

foreach(name GpuSafeCAPI GpuSafePlugin)
  target_link_libraries(${name} PRIVATE GpuSafeDriver)
  # A sanitizer's runtime is in the program that loads the library.
  if(NOT GPUSAFE_SANITIZE)
    target_link_options(${name} PRIVATE LINKER:-z,defs)
  endif()
endforeach()
