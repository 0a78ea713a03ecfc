find_package(nlohmann_json REQUIRED)

camber_library(tables camber_base)
target_link_libraries(camber_tables PRIVATE nlohmann_json::nlohmann_json)
