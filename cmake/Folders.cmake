# One library a folder of src/, and one test program a folder of tests/unit/.

# Builds the current folder as gpuherd::<folder>. USES names the folders that it may include,
# which tools/check_layers.py enforces; LINKS names outside libraries.
# Code is most of what gpuherd's processes keep in memory, so a folder is optimised for size unless it is FAST.
function(gpuherd_folder)
  cmake_parse_arguments(ARG "FAST" "" "USES;LINKS" ${ARGN})
  cmake_path(GET CMAKE_CURRENT_SOURCE_DIR FILENAME name)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
  add_library(gpuherd_${name} STATIC ${sources})
  add_library(gpuherd::${name} ALIAS gpuherd_${name})
  list(TRANSFORM ARG_USES PREPEND gpuherd::)
  target_link_libraries(gpuherd_${name} PUBLIC gpuherd_headers ${ARG_USES} PRIVATE ${ARG_LINKS})
  if(ARG_FAST OR NOT CMAKE_BUILD_TYPE STREQUAL Release)
    target_precompile_headers(gpuherd_${name} REUSE_FROM gpuherd_precompiled)
  else()
    target_compile_options(gpuherd_${name} PRIVATE -Os)
    target_precompile_headers(gpuherd_${name} REUSE_FROM gpuherd_precompiled_small)
  endif()
endfunction()

# Builds tests/unit/<name>/*.cpp as unit_<name>, against that folder alone.
function(gpuherd_unit_tests name)
  file(GLOB sources CONFIGURE_DEPENDS ${name}/*.cpp)
  add_executable(unit_${name} ${sources})
  target_link_libraries(unit_${name} PRIVATE gpuherd::${name} gpuherd_test_headers)
  target_precompile_headers(unit_${name} REUSE_FROM gpuherd_test_precompiled)
  add_test(NAME ${name} COMMAND unit_${name} --gtest_brief=1)
  add_dependencies(unit_tests unit_${name})
endfunction()

# Defines a library that only owns a precompiled header, for others to reuse.
function(gpuherd_precompile name interface)
  file(CONFIGURE OUTPUT ${name}.cpp CONTENT "")
  add_library(${name} OBJECT ${CMAKE_CURRENT_BINARY_DIR}/${name}.cpp)
  target_link_libraries(${name} PRIVATE ${interface})
  target_precompile_headers(${name} PRIVATE ${ARGN})
endfunction()
