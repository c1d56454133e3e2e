gpuherd_folder(USES core LINKS static::yaml static::re2)
