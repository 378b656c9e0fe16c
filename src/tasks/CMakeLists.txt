rankfold_module(tasks PUBLIC rankfold_training PRIVATE nlohmann_json::nlohmann_json)
target_compile_definitions(rankfold_tasks PUBLIC RANKFOLD_VERSION="${PROJECT_VERSION}")
