# Debian's CMake package for libzip also demands its command-line tools.
find_path(LIBZIP_INCLUDE_DIR zip.h REQUIRED)
find_library(LIBZIP_LIBRARY zip REQUIRED)
find_package(ZLIB REQUIRED)

camber_library(arrays camber_base)
target_include_directories(camber_arrays SYSTEM PRIVATE ${LIBZIP_INCLUDE_DIR})
target_link_libraries(camber_arrays PRIVATE ${LIBZIP_LIBRARY} ZLIB::ZLIB)
