gpuherd_folder(APART http_server.cpp loop.cpp LINKS Boost::headers)
set_source_files_properties(version.cpp PROPERTIES COMPILE_DEFINITIONS GPUHERD_VERSION="${PROJECT_VERSION}")
