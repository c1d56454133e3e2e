gpuherd_folder(USES cap gpu output)
