# The daemon's own libraries, linked against a simulated world. The linker takes nothing from a library that the
# program defines itself, so each file that is stood in for is compiled APART in its folder.

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(simulation EXCLUDE_FROM_ALL ${sources})
gpuherd_one_unit(simulation)
target_include_directories(simulation PRIVATE ${PROJECT_SOURCE_DIR}/tests)
target_link_libraries(simulation PRIVATE gpuherd::daemon static::sqlite)
target_compile_options(simulation PRIVATE $<$<CONFIG:Release>:-O1>)

if(NOT GPUHERD_TESTS)
  return()
endif()
add_dependencies(unit_tests simulation)
add_test(NAME simulation COMMAND simulation --seed 1 --events 16000)
add_test(NAME simulation_replays_a_failure
         COMMAND sh -c [[first=$("$0" "$@" | grep ^Seed) && test "$first" = "$("$0" "$@" | grep ^Seed)"]]
                 $<TARGET_FILE:simulation> --sabotage no-verdict --events 200000)

function(gpuherd_sabotage name promise)
  add_test(NAME simulation_catches_${name} COMMAND simulation --sabotage ${name} --events 200000)
  set_tests_properties(simulation_catches_${name} PROPERTIES PASS_REGULAR_EXPRESSION "breaks promise ${promise} ")
endfunction()

gpuherd_sabotage(false-sync 1)
gpuherd_sabotage(double-order 1)
gpuherd_sabotage(lost-locks 2)
gpuherd_sabotage(early-clean 3)
gpuherd_sabotage(hidden-use 4)
gpuherd_sabotage(no-cards 5)
gpuherd_sabotage(no-reason 6)
gpuherd_sabotage(no-verdict 6)
gpuherd_sabotage(told-secret 7)
