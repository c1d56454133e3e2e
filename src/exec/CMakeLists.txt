gpuherd_folder(USES core keeper python store)
