gpuherd_folder(USES base)
