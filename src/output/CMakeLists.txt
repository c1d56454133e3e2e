gpuherd_folder(FAST USES base LINKS static::re2)
