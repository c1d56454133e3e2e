gpuherd_folder(APART exchange.cpp USES core LINKS Boost::headers)
