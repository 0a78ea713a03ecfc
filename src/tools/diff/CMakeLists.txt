find_package(nlohmann_json REQUIRED)

camber_library(diff camber_tools camber_openpilot)
target_link_libraries(camber_diff PRIVATE nlohmann_json::nlohmann_json)
