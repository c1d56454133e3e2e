# The simulated driver, for tests and the demo. None of it is installed.

# Builds <folder>/lib<name>.so.1, which exports the functions that start with `prefix` and nothing else.
function(gpuherd_sim_library target name folder prefix)
  set(exports ${CMAKE_CURRENT_BINARY_DIR}/${prefix}.map)
  file(CONFIGURE OUTPUT ${exports} CONTENT "{ global: ${prefix}[A-Z]*; local: *; };\n")
  add_library(${target} SHARED ${ARGN})
  set_target_properties(${target} PROPERTIES OUTPUT_NAME ${name} SUFFIX .so.1 LIBRARY_OUTPUT_DIRECTORY ${folder})
  target_link_libraries(${target} PRIVATE sim_machine)
  # It is never unloaded, since each load of a static libstdc++ allocates a pool that nothing frees.
  # As in the real driver, its calls to its own functions never go to a preloaded library.
  target_link_options(${target} PRIVATE -fno-sanitize=all -static-libstdc++ -static-libgcc LINKER:-z,nodelete
                                        LINKER:--version-script=${exports},--no-undefined,-Bsymbolic)
endfunction()

# Programs without a sanitizer's runtime, such as Python, must be able to load the libraries.
function(gpuherd_sim_objects target type)
  add_library(${target} ${type} ${ARGN})
  set_target_properties(${target} PROPERTIES POSITION_INDEPENDENT_CODE ON)
  target_compile_options(${target} PRIVATE -fno-sanitize=all)
endfunction()

gpuherd_sim_objects(sim_machine STATIC device_nodes.cpp machine.cpp state_file.cpp)
target_link_libraries(sim_machine PRIVATE Threads::Threads)
gpuherd_sim_objects(sim_nvml_required OBJECT nvml_required.cpp)
gpuherd_sim_objects(sim_nvml_optional OBJECT nvml_instances.cpp nvml_optional.cpp)
gpuherd_sim_objects(sim_cuda_calls OBJECT cuda.cpp cuda_context.cpp cuda_lookup.cpp cuda_memory.cpp cuda_pools.cpp
                                          cuda_virtual_memory.cpp visible_devices.cpp)

gpuherd_sim_library(sim_nvml nvidia-ml ${CMAKE_CURRENT_BINARY_DIR} nvml
                    $<TARGET_OBJECTS:sim_nvml_required> $<TARGET_OBJECTS:sim_nvml_optional>)
gpuherd_sim_library(sim_nvml_minimal nvidia-ml ${CMAKE_CURRENT_BINARY_DIR}/minimal nvml
                    $<TARGET_OBJECTS:sim_nvml_required>)
gpuherd_sim_library(sim_cuda cuda ${CMAKE_CURRENT_BINARY_DIR} cu $<TARGET_OBJECTS:sim_cuda_calls>)

add_executable(gpuherd-sim command.cpp instances.cpp settings.cpp)
target_link_libraries(gpuherd-sim PRIVATE sim_machine gpuherd::base)
gpuherd_one_unit(gpuherd-sim)

add_custom_target(sim DEPENDS sim_nvml sim_nvml_minimal sim_cuda gpuherd-sim)
