find_package(PNG REQUIRED)

camber_library(video camber_base)
target_link_libraries(camber_video PRIVATE PNG::PNG)
