gpuherd_folder(FAST USES base)

# These libraries are slow to compile, so one file alone sees each.
set_source_files_properties(methods/quasi_random.cpp PROPERTIES COMPILE_FLAGS -I${Boost_INCLUDE_DIRS})
set_source_files_properties(gp/algebra.cpp PROPERTIES COMPILE_FLAGS
                            "-isystem $<TARGET_PROPERTY:Eigen3::Eigen,INTERFACE_INCLUDE_DIRECTORIES>")

# Unoptimised, the Gaussian process is too slow to test.
file(GLOB numeric_sources CONFIGURE_DEPENDS gp/*.cpp)
set_source_files_properties(${numeric_sources} PROPERTIES COMPILE_OPTIONS $<$<CONFIG:Debug>:-O1>)
