cmake_minimum_required(VERSION 3.22)
project(train_from_memory LANGUAGES CXX)

find_package(rankfold 0.3 REQUIRED)

add_executable(train_from_memory train_from_memory.cpp)
target_link_libraries(train_from_memory PRIVATE rankfold::rankfold)
