gpuherd_folder(USES base LINKS static::re2)
