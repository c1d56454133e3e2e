gpuherd_folder(USES output)
