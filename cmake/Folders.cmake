# One library a folder of src/, and one test program a folder of tests/unit/.
#
# The files of each are compiled as one unit, which parses and instantiates what they share only once.
# So two files of a folder cannot give one name to different things, even in unnamed namespaces.

function(gpuherd_one_unit target)
  set_target_properties(${target} PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
endfunction()

# Builds the current folder as gpuherd::<folder>. USES names the folders that it may include,
# which tools/check_layers.py enforces; LINKS names outside libraries.
# APART names files to compile alone, for the sake of a library that is slow to compile or full of macros,
# or because tests/simulation links its own in their place.
# Code is most of what gpuherd's processes keep in memory, so a folder is optimised for size unless it is FAST.
function(gpuherd_folder)
  cmake_parse_arguments(ARG "FAST" "" "APART;USES;LINKS" ${ARGN})
  cmake_path(GET CMAKE_CURRENT_SOURCE_DIR FILENAME name)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
  add_library(gpuherd_${name} STATIC ${sources})
  add_library(gpuherd::${name} ALIAS gpuherd_${name})
  gpuherd_one_unit(gpuherd_${name})
  set_property(SOURCE ${ARG_APART} PROPERTY SKIP_UNITY_BUILD_INCLUSION ON)
  list(TRANSFORM ARG_USES PREPEND gpuherd::)
  target_link_libraries(gpuherd_${name} PUBLIC gpuherd_headers ${ARG_USES} PRIVATE ${ARG_LINKS})
  if(NOT ARG_FAST)
    target_compile_options(gpuherd_${name} PRIVATE $<$<CONFIG:Release>:-Os>)
  endif()
endfunction()

# Builds tests/unit/<name>/*.cpp as unit_<name>, against that folder alone.
function(gpuherd_unit_tests name)
  file(GLOB sources CONFIGURE_DEPENDS ${name}/*.cpp)
  add_executable(unit_${name} ${sources})
  gpuherd_one_unit(unit_${name})
  target_link_libraries(unit_${name} PRIVATE gpuherd::${name} gpuherd_test_headers)
  add_test(NAME ${name} COMMAND unit_${name} --gtest_brief=1)
  add_dependencies(unit_tests unit_${name})
endfunction()
