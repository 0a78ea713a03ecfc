# A program without the compiler goes to machines that may have nothing but glibc and libstdc++.
if(NOT CAMBER_BUILD_COMPILER)
  find_library(ZLIB_LIBRARY libz.a REQUIRED)
endif()
find_package(ZLIB REQUIRED)
find_path(MINIZIP_INCLUDE_DIR minizip/zip.h REQUIRED)
find_library(MINIZIP_LIBRARY NAMES libminizip.a minizip REQUIRED)

camber_library(arrays camber_base)
target_include_directories(camber_arrays SYSTEM PRIVATE ${MINIZIP_INCLUDE_DIR})
target_link_libraries(camber_arrays PRIVATE ${MINIZIP_LIBRARY} ZLIB::ZLIB)
target_compile_definitions(camber_arrays PRIVATE ZLIB_CONST)
