gpuherd_folder(APART spawner.cpp USES cap container gpu ledger output)
