# How GpuSafe's libraries and tools are compiled, and what they link.

include(UnityBuild)

add_compile_options(-Wall -Wextra -Wno-unused-parameter)
add_compile_options("$<$<COMPILE_LANGUAGE:CXX>:-fno-exceptions;-fvisibility-inlines-hidden>")
if(NOT LLVM_ENABLE_RTTI)
  add_compile_options($<$<COMPILE_LANGUAGE:CXX>:-fno-rtti>)
endif()
# Otherwise GCC inlines no function of ours that is not declared inline or static.
add_compile_options(-fno-semantic-interposition)
# GCC collects no garbage below a heap of 2 GB, which saves time. A unit peaks at about 2.7 GB.
add_compile_options($<$<COMPILE_LANG_AND_ID:CXX,GNU>:--param=ggc-min-heapsize=2097152>)
if(EXISTS ${LLVM_TOOLS_BINARY_DIR}/ld.lld AND NOT CMAKE_LINKER_TYPE)
  set(CMAKE_LINKER_TYPE LLD)
  add_link_options(-B${LLVM_TOOLS_BINARY_DIR})
endif()

if(TARGET MLIR AND TARGET LLVM)
  set(GPUSAFE_UPSTREAM_LIBS MLIR LLVM)
else()
  llvm_map_components_to_libnames(GPUSAFE_UPSTREAM_LIBS
    ${LLVM_TARGETS_TO_BUILD} IRReader Linker Passes ipo)
  list(APPEND GPUSAFE_UPSTREAM_LIBS MLIROptLib MLIRRegisterAllDialects MLIRRegisterAllExtensions
    MLIRRegisterAllPasses MLIRToLLVMIRTranslationRegistration MLIRFromLLVMIRTranslationRegistration)
endif()

# A tenth of a compile is spent in glibc's malloc. A wheel must not need another library,
# and a sanitizer brings its own.
find_package(mimalloc CONFIG QUIET)
if(mimalloc_FOUND AND NOT SKBUILD AND NOT GPUSAFE_SANITIZE)
  set(GPUSAFE_ALLOCATOR -Wl,--push-state,--no-as-needed mimalloc -Wl,--pop-state)
endif()

# Each target after the first reuses the first one's precompiled header.
function(gpusafe_configure_target name)
  add_dependencies(${name} GpuSafeIncGen)
  cmake_language(EVAL CODE "cmake_language(DEFER CALL gpusafe_enable_unity_build ${name})")
  if(name STREQUAL GpuSafeSupport)
    target_precompile_headers(${name} PRIVATE ${PROJECT_SOURCE_DIR}/cmake/Precompiled.h)
  else()
    target_precompile_headers(${name} REUSE_FROM GpuSafeSupport)
  endif()
endfunction()

function(add_gpusafe_library name)
  cmake_parse_arguments(ARG "" "" "USES" ${ARGN})
  add_library(${name} STATIC ${ARG_UNPARSED_ARGUMENTS})
  target_link_libraries(${name} PUBLIC ${ARG_USES} ${GPUSAFE_UPSTREAM_LIBS})
  gpusafe_configure_target(${name})
  set_property(GLOBAL APPEND PROPERTY GPUSAFE_LIBRARIES ${name})
endfunction()

# The code of a front end, which is linked in more than one way.
function(add_gpusafe_objects name)
  add_library(${name} OBJECT ${ARGN})
  gpusafe_configure_target(${name})
endfunction()

# Links all of each archive, and none of what its target would bring along.
function(gpusafe_embed_archives name)
  foreach(archive ${ARGN})
    target_link_libraries(${name} PRIVATE
      -Wl,--whole-archive,$<TARGET_FILE:${archive}>,--no-whole-archive)
  endforeach()
endfunction()

# Links GpuSafe's libraries, and the archives of MLIR and LLVM. All are named as files, since their
# targets would bring the shared LLVM.
function(gpusafe_link_archives name)
  get_property(ours GLOBAL PROPERTY GPUSAFE_LIBRARIES)
  add_dependencies(${name} ${ours})
  list(TRANSFORM ours REPLACE .+ "$<TARGET_FILE:\\0>")
  file(GLOB upstream ${LLVM_LIBRARY_DIR}/libMLIR*.a ${LLVM_LIBRARY_DIR}/libLLVM*.a)
  list(FILTER upstream EXCLUDE REGEX "libMLIR(CAPI|Test|Tblgen)|TableGen|Fuzz|Testing")
  get_target_property(system LLVMSupport INTERFACE_LINK_LIBRARIES)
  target_link_libraries(${name} PRIVATE
    -Wl,--start-group ${ours} ${upstream} -Wl,--end-group ${system})
  target_link_options(${name} PRIVATE LINKER:--gc-sections,--as-needed)
endfunction()

# A program that only calls `function` in the libraries that follow.
function(add_gpusafe_command name function)
  add_executable(${name} ${PROJECT_SOURCE_DIR}/tools/Main.c)
  target_compile_definitions(${name} PRIVATE GPUSAFE_MAIN=${function})
  target_link_libraries(${name} PRIVATE ${GPUSAFE_ALLOCATOR} ${ARGN})
endfunction()

function(add_gpusafe_tool name)
  add_executable(${name} ${ARGN})
  target_link_libraries(${name} PRIVATE GpuSafeDriver)
  # The precompiled header is built as library code.
  set_target_properties(${name} PROPERTIES POSITION_INDEPENDENT_CODE OFF)
  target_compile_options(${name} PRIVATE -fPIC)
  gpusafe_configure_target(${name})
endfunction()
