# systemd looks here under ~/.local, /usr/local and /usr alike.
if(SKBUILD)
  install(FILES gpuherd.service DESTINATION ${SKBUILD_DATA_DIR}/share/systemd/user)
else()
  install(FILES gpuherd.service DESTINATION ${CMAKE_INSTALL_DATADIR}/systemd/user)
endif()
