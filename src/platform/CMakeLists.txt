rankfold_module(platform PUBLIC rankfold_comm)
