gpuherd_folder(USES core)
