gpuherd_folder(USES core keeper python slurm store)
