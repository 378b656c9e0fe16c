rankfold_module(plan PUBLIC rankfold_sources rankfold_data PRIVATE absl::strings)
