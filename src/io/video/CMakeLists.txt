find_package(ZLIB REQUIRED)

camber_library(video camber_camera)
target_link_libraries(camber_video PRIVATE ZLIB::ZLIB)
