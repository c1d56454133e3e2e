gpuherd_folder(USES base LINKS ${CMAKE_DL_LIBS})
