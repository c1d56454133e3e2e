gpuherd_folder(USES cap container gpu ledger output)
