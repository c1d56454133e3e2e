gpuherd_folder(APART websocket.cpp USES api formats python LINKS Boost::headers static::sqlite)
