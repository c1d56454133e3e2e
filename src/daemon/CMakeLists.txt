gpuherd_folder(USES api code exec formats gpu page store LINKS Boost::headers)
