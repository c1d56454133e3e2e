gpuherd_folder(USES api exec formats gpu page store LINKS Boost::headers)
