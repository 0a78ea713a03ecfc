find_package(OpenSSL REQUIRED COMPONENTS Crypto)
find_package(nlohmann_json REQUIRED)
find_package(Threads REQUIRED)
# Only its header: libcurl is opened when the network is first needed.
find_path(CURL_INCLUDE_DIR curl/curl.h REQUIRED)

camber_library(tank camber_artifact nlohmann_json::nlohmann_json)
target_include_directories(camber_tank SYSTEM PRIVATE ${CURL_INCLUDE_DIR})
target_link_libraries(camber_tank PRIVATE OpenSSL::Crypto Threads::Threads ${CMAKE_DL_LIBS})
