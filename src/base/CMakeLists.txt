find_path(FMT_INCLUDE_DIR fmt/core.h REQUIRED)
find_path(XXHASH_INCLUDE_DIR xxhash.h REQUIRED)
find_package(Iconv REQUIRED)

camber_library(base)
target_include_directories(camber_base SYSTEM PUBLIC ${FMT_INCLUDE_DIR} ${XXHASH_INCLUDE_DIR})
target_link_libraries(camber_base PRIVATE Iconv::Iconv)
target_compile_definitions(camber_base PRIVATE CAMBER_VERSION="${PROJECT_VERSION}")

include(CheckCXXSymbolExists)
check_cxx_symbol_exists(__x86_64__ cstddef CAMBER_X86_64)
if(CAMBER_X86_64)
  set_source_files_properties(x86/xxh3_avx2.cpp PROPERTIES COMPILE_OPTIONS -mavx2)
  set_source_files_properties(x86/xxh3_avx512.cpp PROPERTIES COMPILE_OPTIONS -mavx512f)
  if(CMAKE_CXX_COMPILER_ID STREQUAL GNU)
    # gcc 12 warns about its own AVX-512 header.
    set_property(SOURCE x86/xxh3_avx512.cpp APPEND PROPERTY COMPILE_OPTIONS -Wno-uninitialized -Wno-maybe-uninitialized)
  endif()
endif()
