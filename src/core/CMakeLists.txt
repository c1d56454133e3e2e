gpuherd_folder(USES container search)
