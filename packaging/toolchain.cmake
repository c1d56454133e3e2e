# Builds for glibc 2.28 with what toolchain.sh fetched, and with no library of this system.

cmake_path(SET toolchain NORMALIZE ${CMAKE_CURRENT_LIST_DIR}/../build/package/toolchain)
set(CMAKE_C_COMPILER ${toolchain}/compiler/bin/x86_64-conda-linux-gnu-gcc)
set(CMAKE_CXX_COMPILER ${toolchain}/compiler/bin/x86_64-conda-linux-gnu-g++)

set(CMAKE_FIND_ROOT_PATH ${toolchain}/libraries)
set(CMAKE_FIND_ROOT_PATH_MODE_LIBRARY ONLY)
set(CMAKE_FIND_ROOT_PATH_MODE_PACKAGE ONLY)
set(CMAKE_FIND_ROOT_PATH_MODE_PROGRAM NEVER)
set(ENV{PKG_CONFIG_PATH} "")
set(ENV{PKG_CONFIG_LIBDIR} ${toolchain}/libraries/usr/lib/pkgconfig)
set(ENV{PKG_CONFIG_SYSROOT_DIR} ${toolchain}/libraries)
set(CMAKE_CXX_STANDARD_INCLUDE_DIRECTORIES ${toolchain}/libraries/usr/include)
