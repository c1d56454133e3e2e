# What to say when the system lacks something. Those who build with pip have no ./dev to install it.

# Stops the build unless `variable` is true.
function(gpuherd_need variable what)
  if(NOT ${variable})
    # CMake does not wrap a line that starts with a space.
    message(FATAL_ERROR "Building gpuherd needs ${what}. On Debian and Ubuntu, this installs all that it needs:\n"
                        " sudo apt-get install g++ pkg-config libboost-dev libsqlite3-dev libcli11-dev"
                        " nlohmann-json3-dev libyaml-dev libfmt-dev libre2-dev libeigen3-dev libncurses-dev"
                        " nodejs npm")
  endif()
endfunction()

if(NOT CMAKE_CXX_COMPILER AND NOT CMAKE_TOOLCHAIN_FILE AND NOT DEFINED ENV{CXX})
  find_program(compiler NAMES c++ g++ clang++ NO_CACHE)
  gpuherd_need(compiler "a C++20 compiler")
endif()
