# Libraries come from the system and are linked statically, so the binary needs only glibc.

find_package(Threads REQUIRED)
find_package(Boost 1.74 CONFIG QUIET)
gpuherd_need(Boost_FOUND "Boost 1.74 or later")
find_package(Eigen3 3.4 CONFIG QUIET)
gpuherd_need(Eigen3_FOUND "Eigen 3.4")
foreach(package CLI11 fmt nlohmann_json PkgConfig)
  find_package(${package} QUIET)
  gpuherd_need(${package}_FOUND ${package})
endforeach()

# Defines static::<name> from a pkg-config module and all that it depends on.
function(gpuherd_static_library name module)
  pkg_check_modules(${name} QUIET ${module})
  gpuherd_need(${name}_FOUND "the library ${module}")
  add_library(static::${name} INTERFACE IMPORTED GLOBAL)
  target_include_directories(static::${name} INTERFACE ${${name}_INCLUDE_DIRS})
  list(REMOVE_ITEM ${name}_STATIC_LIBRARIES m dl rt pthread z atomic)
  set(archives)
  foreach(library IN LISTS ${name}_STATIC_LIBRARIES)
    find_library(ARCHIVE_${library} lib${library}.a HINTS ${${name}_LIBRARY_DIRS})
    gpuherd_need(ARCHIVE_${library} "the static library lib${library}.a")
    list(APPEND archives ${ARCHIVE_${library}})
  endforeach()
  target_link_libraries(static::${name} INTERFACE -Wl,--start-group ${archives} -Wl,--end-group
                                                  Threads::Threads ${CMAKE_DL_LIBS})
endfunction()

gpuherd_static_library(sqlite sqlite3)
gpuherd_static_library(yaml yaml-0.1)
gpuherd_static_library(re2 re2)
gpuherd_static_library(ncurses ncursesw)
