gpuherd_folder(USES core LINKS Boost::headers)
