# A program without the compiler goes to machines that may have nothing but glibc and libstdc++.
if(NOT CAMBER_BUILD_COMPILER)
  find_library(ZLIB_LIBRARY libz.a REQUIRED)
endif()
find_package(ZLIB REQUIRED)

camber_library(arrays camber_base)
target_link_libraries(camber_arrays PRIVATE ZLIB::ZLIB)
target_compile_definitions(camber_arrays PRIVATE ZLIB_CONST)
