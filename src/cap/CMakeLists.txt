# The memory cap is a library for preloading into any program, on systems as old as glibc 2.17. So it has
# no C++ runtime and no sanitizer, whatever the rest is built with. gpuherd::cap holds its bytes.

function(gpuherd_cap_library target)
  add_library(${target} SHARED ${ARGN})
  set_target_properties(${target} PROPERTIES SKIP_BUILD_RPATH ON)
  target_include_directories(${target} PRIVATE ${PROJECT_SOURCE_DIR}/src)
  target_compile_options(${target} PRIVATE -O2 -fno-sanitize=all -fno-exceptions -fno-rtti
                                           -U_GLIBCXX_ASSERTIONS -U_FORTIFY_SOURCE -U_FILE_OFFSET_BITS)
  target_link_options(${target} PRIVATE -fno-sanitize=all -nodefaultlibs -s)
endfunction()

if(CMAKE_SYSTEM_PROCESSOR MATCHES "^(aarch64|arm64)$")
  set(first_glibc GLIBC_2.17)
else()
  set(first_glibc GLIBC_2.2.5)
endif()

file(CONFIGURE OUTPUT old_libdl.map CONTENT "${first_glibc} { global: dl*; local: *; };\n")
gpuherd_cap_library(cap_old_libdl link/old_libdl.cpp)
set_target_properties(cap_old_libdl PROPERTIES OUTPUT_NAME dl SUFFIX .so.2 LIBRARY_OUTPUT_DIRECTORY link)
target_link_options(cap_old_libdl PRIVATE LINKER:--version-script=${CMAKE_CURRENT_BINARY_DIR}/old_libdl.map)

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
gpuherd_cap_library(cap_preload ${sources})
set_target_properties(cap_preload PROPERTIES OUTPUT_NAME gpuherd-cap CXX_VISIBILITY_PRESET hidden
                                             LINK_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
target_compile_definitions(cap_preload PRIVATE GPUHERD_FIRST_GLIBC="${first_glibc}")
target_link_libraries(cap_preload PRIVATE cap_old_libdl c gcc)
# With -Bsymbolic, the address of a hook is ours even if another library has the same name.
target_link_options(cap_preload PRIVATE LINKER:--no-undefined,-Bsymbolic
                                        LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map)

file(GENERATE OUTPUT embedded.cpp INPUT embedded.cpp.in)
add_library(gpuherd_cap STATIC ${CMAKE_CURRENT_BINARY_DIR}/embedded.cpp)
add_library(gpuherd::cap ALIAS gpuherd_cap)
target_link_libraries(gpuherd_cap PUBLIC gpuherd_headers)
add_dependencies(gpuherd_cap cap_preload)
# Neither the compiler's list of dependencies nor ccache sees what the assembler includes.
set_source_files_properties(${CMAKE_CURRENT_BINARY_DIR}/embedded.cpp PROPERTIES
                            OBJECT_DEPENDS ${CMAKE_CURRENT_BINARY_DIR}/libgpuherd-cap.so)
set_target_properties(gpuherd_cap PROPERTIES CXX_COMPILER_LAUNCHER "")
