rankfold_module(solvers PUBLIC rankfold_data PRIVATE Eigen3::Eigen)
