rankfold_module(models PUBLIC rankfold_exchange PRIVATE Eigen3::Eigen)

rankfold_unit_tests(models SOURCES tests/samplers_test.cpp)
