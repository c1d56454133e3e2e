# `./dev race` fails on any file in this folder.
set(reports ${PROJECT_BINARY_DIR}/reports)

add_library(race_options OBJECT options.cpp)
target_compile_definitions(race_options PRIVATE REPORTS="${reports}")
target_sources(gpuherd PRIVATE $<TARGET_OBJECTS:race_options>)
