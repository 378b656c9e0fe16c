rankfold_module(exchange PUBLIC rankfold_solvers PRIVATE absl::flat_hash_map)
