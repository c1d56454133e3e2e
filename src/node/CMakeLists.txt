gpuherd_folder(USES exec)
