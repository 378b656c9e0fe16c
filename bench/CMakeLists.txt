find_package(benchmark CONFIG REQUIRED)

add_executable(kernel_benchmarks kernels.cpp fma_peak.cpp)
target_include_directories(kernel_benchmarks PRIVATE .)
target_link_libraries(kernel_benchmarks PRIVATE rankfold_kernels hwy::hwy benchmark::benchmark_main)
set_target_properties(kernel_benchmarks PROPERTIES UNITY_BUILD OFF)

add_executable(one_user one_user.cpp)
target_link_libraries(one_user PRIVATE rankfold_library)

add_library(task_times MODULE task_times.cpp)
target_link_libraries(task_times PRIVATE ${CMAKE_DL_LIBS})
