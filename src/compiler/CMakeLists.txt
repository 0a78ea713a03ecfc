find_package(OpenSSL REQUIRED COMPONENTS Crypto)
find_path(PROTOZERO_INCLUDE_DIR protozero/pbf_reader.hpp REQUIRED)

camber_library(compiler camber_artifact)
target_include_directories(camber_compiler SYSTEM PRIVATE ${PROTOZERO_INCLUDE_DIR})
target_link_libraries(camber_compiler PRIVATE OpenSSL::Crypto ${CMAKE_DL_LIBS})

file(GLOB backends CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/backends backends/*/backend.cpp)
list(TRANSFORM backends REPLACE "(.*)/backend.cpp" "CAMBER_BACKEND(\\1)\n")
list(JOIN backends "" backends)
file(CONFIGURE OUTPUT backends.inc CONTENT "@backends@" @ONLY)

# Generated code includes these headers, so the compiler carries their text.
file(GLOB_RECURSE kernel_headers CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR}/src backends/*.h)
list(FILTER kernel_headers INCLUDE REGEX /kernels/)
set(entries "")
foreach(header IN LISTS kernel_headers ITEMS artifact/kernel_abi.h)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/src/${header})
  file(READ ${PROJECT_SOURCE_DIR}/src/${header} text)
  string(APPEND entries "{\"${header}\", R\"header(${text})header\"},\n")
endforeach()
file(CONFIGURE OUTPUT embedded_headers.inc CONTENT "@entries@" @ONLY)
target_include_directories(camber_compiler SYSTEM PRIVATE ${CMAKE_CURRENT_BINARY_DIR})

if(CAMBER_SANITIZE MATCHES address AND CMAKE_CXX_COMPILER_ID STREQUAL Clang)
  set_source_files_properties(backends/cpu/toolchain.cpp PROPERTIES COMPILE_DEFINITIONS CAMBER_SANITIZE_KERNELS)
endif()
