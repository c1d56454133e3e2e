gpuherd_folder(USES search)
