rankfold_module(solvers PUBLIC rankfold_data PRIVATE Eigen3::Eigen)

rankfold_unit_tests(solvers SOURCES tests/solvers_test.cpp LINK Eigen3::Eigen)
