rankfold_module(cli PUBLIC rankfold_tasks EXCEPT main.cpp parser.cpp reference.cpp)

add_executable(rankfold main.cpp parser.cpp)
target_link_libraries(rankfold PRIVATE rankfold_cli CLI11::CLI11)
set_target_properties(rankfold PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})

add_executable(rankfold_reference reference.cpp)
target_link_libraries(rankfold_reference PRIVATE rankfold_cli)
set(reference_files ${PROJECT_BINARY_DIR}/rankfold.1 ${PROJECT_BINARY_DIR}/rankfold.bash)
add_custom_command(OUTPUT ${reference_files} COMMAND rankfold_reference ${reference_files}
                   DEPENDS rankfold_reference)
add_custom_target(reference ALL DEPENDS ${reference_files})
