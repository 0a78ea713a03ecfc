find_package(nlohmann_json REQUIRED)

camber_library(replay camber_openpilot camber_video)
target_link_libraries(camber_replay PRIVATE nlohmann_json::nlohmann_json)
