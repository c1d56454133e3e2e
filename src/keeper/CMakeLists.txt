gpuherd_folder(USES cap gpu ledger output)
