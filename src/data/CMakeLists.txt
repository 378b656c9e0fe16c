rankfold_module(data PUBLIC rankfold_comm rankfold_kernels PRIVATE absl::strings absl::time)
