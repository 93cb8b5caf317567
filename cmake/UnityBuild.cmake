# Compiles several source files as one translation unit. MLIR's headers and templates cost GCC about
# as much in each unit as 2,000 lines of our code do, even with a precompiled header. Larger units
# shorten a cold build, and smaller ones shorten the build after an edit.
#
# The files of a unit share their file-local names and their using-directives.

set(GPUSAFE_UNITY_LINES 3500 CACHE STRING
  "The cost limit of a translation unit, in lines of code; 0 compiles each file alone")

# The dialect headers that are too large to precompile for every unit, and the cost of each in lines.
set(GPUSAFE_LARGE_HEADERS NVVMDialect ROCDLDialect SPIRVOps)
set(GPUSAFE_LARGE_HEADER_LINES 1000)

# Sets `line_count` to the cost of the code of `source`, and `large_headers` to those that it includes.
function(gpusafe_estimate_cost source)
  file(READ ${source} text)
  string(REGEX MATCHALL "\n *[a-zA-Z}]" code_line_starts "${text}")
  list(LENGTH code_line_starts line_count)
  list(JOIN GPUSAFE_LARGE_HEADERS "|" header_pattern)
  string(REGEX MATCHALL "(${header_pattern})\\.h" large_headers "${text}")
  return(PROPAGATE line_count large_headers)
endfunction()

# Divides `sources` into units that cost at most `max_lines` each. Files that include a large header
# come first, so that few units parse it.
function(gpusafe_assign_unity_groups target prefix max_lines sources)
  set(sort_keys)
  foreach(source IN LISTS sources)
    gpusafe_estimate_cost(${source})
    list(JOIN large_headers "+" header_key)
    list(APPEND sort_keys "${header_key}~|${source}")
  endforeach()
  list(SORT sort_keys)
  list(TRANSFORM sort_keys REPLACE "^[^|]*\\|" "" OUTPUT_VARIABLE sorted_sources)

  set(unit_index 0)
  set(unit_line_count 0)
  set(unit_headers)
  foreach(source IN LISTS sorted_sources)
    gpusafe_estimate_cost(${source})
    list(APPEND unit_headers ${large_headers})
    list(REMOVE_DUPLICATES unit_headers)
    list(LENGTH unit_headers header_count)
    math(EXPR unit_line_count "${unit_line_count} + ${line_count}")
    math(EXPR unit_cost "${unit_line_count} + ${header_count} * ${GPUSAFE_LARGE_HEADER_LINES}")
    if(unit_cost GREATER max_lines)
      math(EXPR unit_index "${unit_index} + 1")
      set(unit_line_count ${line_count})
      set(unit_headers ${large_headers})
    endif()
    set_source_files_properties(${source} TARGET_DIRECTORY ${target}
      PROPERTIES UNITY_GROUP ${prefix}_${unit_index})
  endforeach()
endfunction()

# Call this after the last target_sources() of `target`.
function(gpusafe_enable_unity_build target)
  if(GPUSAFE_UNITY_LINES EQUAL 0)
    return()
  endif()
  set_target_properties(${target} PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP)
  get_target_property(sources ${target} SOURCES)
  get_target_property(directory ${target} SOURCE_DIR)
  # The namespaces llvm and mlir have names in common, such as Value and Type.
  set(llvm_sources)
  set(mlir_sources)
  foreach(source IN LISTS sources)
    cmake_path(ABSOLUTE_PATH source BASE_DIRECTORY ${directory})
    file(STRINGS ${source} directives REGEX "^using namespace llvm[^:]")
    if(directives)
      list(APPEND llvm_sources ${source})
    else()
      list(APPEND mlir_sources ${source})
    endif()
  endforeach()
  # Code on LLVM IR instantiates fewer templates, and compiles faster.
  math(EXPR max_llvm_lines "${GPUSAFE_UNITY_LINES} * 3 / 2")
  gpusafe_assign_unity_groups(${target} llvm ${max_llvm_lines} "${llvm_sources}")
  gpusafe_assign_unity_groups(${target} mlir ${GPUSAFE_UNITY_LINES} "${mlir_sources}")
endfunction()
