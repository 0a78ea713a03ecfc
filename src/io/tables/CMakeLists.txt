find_package(nlohmann_json REQUIRED)
find_path(CSV_INCLUDE_DIR csv.h REQUIRED)
find_library(CSV_LIBRARY csv REQUIRED)

camber_library(tables camber_base)
target_include_directories(camber_tables SYSTEM PRIVATE ${CSV_INCLUDE_DIR})
target_link_libraries(camber_tables PRIVATE ${CSV_LIBRARY} nlohmann_json::nlohmann_json)
