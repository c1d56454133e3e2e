gpuherd_folder(APART sampler.cpp USES base LINKS ${CMAKE_DL_LIBS})
