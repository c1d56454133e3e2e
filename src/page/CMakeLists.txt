# esbuild bundles portal/ into one document. gpuherd::page holds its bytes.

set(portal ${PROJECT_SOURCE_DIR}/portal)
find_program(NODE NAMES node nodejs)
gpuherd_need(NODE "Node.js 12 or later")
if(SKBUILD)
  # pip starts from a fresh clone or from a checkout that it should leave alone, so npm works in a copy.
  find_program(NPM npm)
  gpuherd_need(NPM npm)
  file(REMOVE_RECURSE ${CMAKE_CURRENT_BINARY_DIR}/portal)
  file(COPY ${portal} DESTINATION ${CMAKE_CURRENT_BINARY_DIR} PATTERN node_modules EXCLUDE)
  set(portal ${CMAKE_CURRENT_BINARY_DIR}/portal)
  execute_process(COMMAND ${NPM} ci --omit=dev --prefer-offline --no-audit --no-fund --loglevel=error
                  WORKING_DIRECTORY ${portal} RESULT_VARIABLE failed)
  if(failed)
    message(FATAL_ERROR "npm could not fetch the portal's libraries. Check that it reaches its registry.")
  endif()
endif()
if(NOT EXISTS ${portal}/node_modules/esbuild)
  message(FATAL_ERROR "The portal's libraries are not installed. Run `npm ci` in ${portal}, or ./dev build.")
endif()

file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${portal}/src/*)
set(outputs page.html page.html.gz page.policy)
list(TRANSFORM outputs PREPEND ${CMAKE_CURRENT_BINARY_DIR}/)
add_custom_command(OUTPUT ${outputs}
                   COMMAND ${NODE} ${portal}/build.mjs ${CMAKE_CURRENT_BINARY_DIR}
                   DEPENDS ${sources} ${portal}/build.mjs ${portal}/package-lock.json ${portal}/tsconfig.json
                   COMMENT "Bundling the portal" VERBATIM)

configure_file(page.cpp.in page.cpp @ONLY)
add_library(gpuherd_page STATIC ${CMAKE_CURRENT_BINARY_DIR}/page.cpp)
add_library(gpuherd::page ALIAS gpuherd_page)
target_link_libraries(gpuherd_page PUBLIC gpuherd_headers)
# Neither the compiler's list of dependencies nor ccache sees what the assembler includes.
set_source_files_properties(${CMAKE_CURRENT_BINARY_DIR}/page.cpp PROPERTIES OBJECT_DEPENDS "${outputs}")
set_target_properties(gpuherd_page PROPERTIES CXX_COMPILER_LAUNCHER "")
