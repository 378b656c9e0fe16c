rankfold_module(platform PUBLIC rankfold_comm PRIVATE absl::strings)
