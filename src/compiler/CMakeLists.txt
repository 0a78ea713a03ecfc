find_package(OpenSSL REQUIRED COMPONENTS Crypto)
find_path(PROTOZERO_INCLUDE_DIR protozero/pbf_reader.hpp REQUIRED)

camber_library(compiler camber_artifact)
target_include_directories(camber_compiler SYSTEM PRIVATE ${PROTOZERO_INCLUDE_DIR})
target_link_libraries(camber_compiler PRIVATE OpenSSL::Crypto)
