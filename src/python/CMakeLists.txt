gpuherd_folder(APART ${CMAKE_CURRENT_BINARY_DIR}/files.cpp USES base)

set(package ${PROJECT_SOURCE_DIR}/python/gpuherd)
file(GLOB_RECURSE files CONFIGURE_DEPENDS ${package}/*.py)
add_custom_command(OUTPUT files.cpp
                   COMMAND ${CMAKE_COMMAND} -DPACKAGE=${package} -P ${CMAKE_CURRENT_SOURCE_DIR}/embed.cmake
                   DEPENDS ${files} embed.cmake
                   COMMENT "Embedding the Python package" VERBATIM)
target_sources(gpuherd_python PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/files.cpp)
