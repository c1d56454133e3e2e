gpuherd_folder(USES api exec formats gpu store LINKS Boost::headers)
