gpuherd_folder(USES api formats python LINKS Boost::headers static::sqlite)
