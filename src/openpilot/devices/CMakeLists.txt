find_package(nlohmann_json REQUIRED)

camber_library(tinygrad camber_base nlohmann_json::nlohmann_json)
