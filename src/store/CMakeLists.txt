gpuherd_folder(USES core LINKS static::sqlite)
