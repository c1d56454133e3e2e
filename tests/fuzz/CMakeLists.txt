# Each file of targets/ is one fuzzer. docs/proof.md describes them.

file(GLOB targets CONFIGURE_DEPENDS targets/*.cpp)
add_library(fuzz_targets STATIC ${targets} checks.cpp target.cpp)
target_include_directories(fuzz_targets PUBLIC ${PROJECT_SOURCE_DIR}/tests)
target_link_libraries(fuzz_targets PUBLIC gpuherd::exec gpuherd::formats)

if(GPUHERD_TESTS)
  gpuherd_one_unit(fuzz_targets)
  add_executable(fuzz_replay replay.cpp)
  target_link_libraries(fuzz_replay PRIVATE fuzz_targets)
  add_test(NAME fuzz_seeds COMMAND fuzz_replay ${CMAKE_CURRENT_SOURCE_DIR}/seeds)
  add_dependencies(unit_tests fuzz_replay)
endif()

if(GPUHERD_FUZZ)
  # These loop over every byte. To optimise the rest would cost more time than it gives back.
  target_compile_options(gpuherd_base PRIVATE -O1)
  target_compile_options(gpuherd_output PRIVATE -O1)
  # Only the product's branches are worth exploring.
  target_compile_options(fuzz_targets PUBLIC -fno-sanitize=fuzzer-no-link)

  add_custom_target(fuzzers)
  foreach(source IN LISTS targets)
    cmake_path(GET source STEM name)
    add_executable(fuzz_${name} libfuzzer.cpp)
    target_compile_definitions(fuzz_${name} PRIVATE GPUHERD_FUZZ_TARGET=${name})
    target_link_libraries(fuzz_${name} PRIVATE fuzz_targets -fsanitize=fuzzer)
    add_dependencies(fuzzers fuzz_${name})
  endforeach()
endif()
