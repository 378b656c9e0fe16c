rankfold_module(inference PUBLIC rankfold_ingest PRIVATE absl::strings)

rankfold_unit_tests(inference SOURCES tests/intervals_test.cpp tests/top_items_test.cpp)
