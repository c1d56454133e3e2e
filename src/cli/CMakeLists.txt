gpuherd_folder(APART parser.cpp top/terminal.cpp ${CMAKE_CURRENT_BINARY_DIR}/shipped.cpp
               USES api code formats gpu keeper nni slurm LINKS CLI11::CLI11 static::ncurses)

foreach(file completions/gpuherd.bash completions/gpuherd.zsh completions/gpuherd.fish manual.roff sweep.schema.json)
  cmake_path(GET file EXTENSION LAST_ONLY kind)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/share/${file})
  file(READ ${PROJECT_SOURCE_DIR}/share/${file} text${kind})
endforeach()
configure_file(shipped.cpp.in shipped.cpp @ONLY)
target_sources(gpuherd_cli PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/shipped.cpp)
