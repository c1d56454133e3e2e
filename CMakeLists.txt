cmake_minimum_required(VERSION 3.22)
include(cmake/Packages.cmake)
project(gpuherd VERSION 0.1.0 LANGUAGES C CXX)

option(GPUHERD_TESTS "Build the unit tests" OFF)
option(GPUHERD_WERROR "Treat warnings as errors" OFF)
option(GPUHERD_SANITIZE "Build with AddressSanitizer and UndefinedBehaviorSanitizer" OFF)

include(GNUInstallDirs)
include(cmake/Toolchain.cmake)
include(cmake/Dependencies.cmake)
include(cmake/Folders.cmake)

add_subdirectory(src)
add_subdirectory(sim)
add_subdirectory(bench)
if(GPUHERD_TESTS)
  enable_testing()
  add_subdirectory(tests/unit)
endif()

if(SKBUILD)
  # pip is building a wheel, to which pyproject.toml adds the Python package.
  install(TARGETS gpuherd DESTINATION ${SKBUILD_SCRIPTS_DIR})
else()
  install(TARGETS gpuherd)
  install(FILES LICENSE README.md TYPE DOC)
  install(DIRECTORY docs examples TYPE DOC PATTERN __pycache__ EXCLUDE)
endif()
