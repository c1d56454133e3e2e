add_library(gpuherd_headers INTERFACE)
target_include_directories(gpuherd_headers INTERFACE ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(gpuherd_headers INTERFACE nlohmann_json::nlohmann_json fmt::fmt-header-only
                                                Threads::Threads)

foreach(folder base search container core slurm code formats output gpu ledger cap python keeper store exec node
               api page daemon nni cli)
  add_subdirectory(${folder})
endforeach()

add_executable(gpuherd main.cpp)
# The kernel maps code in runs of pages, so what the lasting processes use is laid out together.
foreach(folder daemon core store keeper exec base api nni gpu)
  target_sources(gpuherd PRIVATE $<TARGET_OBJECTS:gpuherd_${folder}>)
endforeach()
target_link_libraries(gpuherd PRIVATE gpuherd::cli gpuherd::daemon gpuherd::node)
target_link_options(gpuherd PRIVATE -static-libstdc++ -static-libgcc)
