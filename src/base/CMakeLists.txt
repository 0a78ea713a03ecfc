find_path(FMT_INCLUDE_DIR fmt/core.h REQUIRED)
find_path(XXHASH_INCLUDE_DIR xxhash.h REQUIRED)

camber_library(base)
target_include_directories(camber_base SYSTEM PUBLIC ${FMT_INCLUDE_DIR} ${XXHASH_INCLUDE_DIR})
target_compile_definitions(camber_base PRIVATE CAMBER_VERSION="${PROJECT_VERSION}")
