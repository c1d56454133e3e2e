find_package(GTest REQUIRED)
find_package(rapidcheck REQUIRED)

add_library(gpuherd_test_headers INTERFACE)
target_include_directories(gpuherd_test_headers INTERFACE ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(gpuherd_test_headers INTERFACE gpuherd_headers GTest::gmock_main rapidcheck)
# Optimising test code would triple its build time.
target_compile_options(gpuherd_test_headers INTERFACE -O0)

add_custom_target(unit_tests)
file(GLOB sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} */*.cpp)
list(TRANSFORM sources REPLACE "/.*" "" OUTPUT_VARIABLE folders)
list(REMOVE_DUPLICATES folders)
foreach(folder IN LISTS folders)
  gpuherd_unit_tests(${folder})
endforeach()

# The driver's reader is tested against the simulated driver.
add_dependencies(unit_gpu sim)
set_source_files_properties(gpu/simulated_machine.cpp PROPERTIES COMPILE_DEFINITIONS
                            "SIM_COMMAND=\"$<TARGET_FILE:gpuherd-sim>\";SIM_FOLDER=\"$<TARGET_FILE_DIR:sim_nvml>\"")
