# Installs what shells, `man` and editors read. The binary also holds and prints each: see src/cli/shipped.cpp.in.

if(SKBUILD)
  set(data ${SKBUILD_DATA_DIR}/share)
  set(man ${data}/man)
else()
  set(data ${CMAKE_INSTALL_DATADIR})
  set(man ${CMAKE_INSTALL_MANDIR})
endif()

install(FILES completions/gpuherd.bash DESTINATION ${data}/bash-completion/completions RENAME gpuherd)
install(FILES completions/gpuherd.zsh DESTINATION ${data}/zsh/site-functions RENAME _gpuherd)
install(FILES completions/gpuherd.fish DESTINATION ${data}/fish/vendor_completions.d)
install(FILES sweep.schema.json DESTINATION ${data}/gpuherd)

# The binary prints the page. It is renamed into place, so that several installs may run at once.
set(page ${CMAKE_CURRENT_BINARY_DIR}/gpuherd.1)
install(CODE "string(RANDOM draft)
              execute_process(COMMAND [[$<TARGET_FILE:gpuherd>]] manual OUTPUT_FILE \"${page}.\${draft}\"
                              COMMAND_ERROR_IS_FATAL ANY)
              file(RENAME \"${page}.\${draft}\" [[${page}]])")
install(FILES ${page} DESTINATION ${man}/man1)
