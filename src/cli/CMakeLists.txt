# The command line sees the installed interface, and of the rest only what a process needs to start.
rankfold_module(cli PUBLIC rankfold_api rankfold_platform PRIVATE nlohmann_json::nlohmann_json
                EXCEPT main.cpp parser.cpp program.cpp reference.cpp)
target_compile_definitions(rankfold_cli PUBLIC RANKFOLD_VERSION="${PROJECT_VERSION}")

add_library(rankfold_program STATIC parser.cpp program.cpp)
target_link_libraries(rankfold_program PUBLIC rankfold_cli PRIVATE CLI11::CLI11)

add_executable(rankfold main.cpp)
target_link_libraries(rankfold PRIVATE rankfold_program)
set_target_properties(rankfold PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})

add_executable(rankfold_reference reference.cpp)
target_link_libraries(rankfold_reference PRIVATE rankfold_cli)
set(reference_files ${PROJECT_BINARY_DIR}/rankfold.1 ${PROJECT_BINARY_DIR}/rankfold.bash)
add_custom_command(OUTPUT ${reference_files} COMMAND rankfold_reference ${reference_files}
                   DEPENDS rankfold_reference)
add_custom_target(reference ALL DEPENDS ${reference_files})
