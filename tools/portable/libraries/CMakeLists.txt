# Static libraries from the unpacked SOURCES, each with only the files that camber calls, and the headers from PACKAGES.
cmake_minimum_required(VERSION 3.22)
project(camber_libraries LANGUAGES C CXX ASM)
include(ExternalProject)
include(ProcessorCount)

set(CMAKE_CXX_STANDARD 17)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(flags -O2 -w -DNDEBUG -ffunction-sections -fdata-sections)
add_compile_options(${flags})

# FILES and HEADERS are patterns under `folder`. The headers go into include/UNDER.
function(library name folder)
  cmake_parse_arguments(PARSE_ARGV 2 given "" UNDER "FILES;HEADERS;DEFINITIONS")
  foreach(list IN ITEMS FILES HEADERS)
    list(TRANSFORM given_${list} PREPEND ${folder}/)
    file(GLOB ${list} ${given_${list}})
  endforeach()
  add_library(${name} STATIC ${FILES})
  target_include_directories(${name} PUBLIC ${folder})
  target_compile_definitions(${name} PRIVATE ${given_DEFINITIONS})
  install(TARGETS ${name} DESTINATION lib)
  install(FILES ${HEADERS} DESTINATION include/${given_UNDER})
endfunction()

# Unless fdopen is a macro, zlib takes macOS for its ancestor, which had none.
library(z ${SOURCES}/zlib FILES *.c HEADERS zlib.h zconf.h DEFINITIONS HAVE_UNISTD_H fdopen=fdopen)
library(minizip ${SOURCES}/zlib/contrib/minizip FILES ioapi.c zip.c HEADERS *.h UNDER minizip)
library(bz2 ${SOURCES}/bzip2 FILES blocksort.c bzlib.c *compress.c *table.c huffman.c HEADERS bzlib.h)
library(csv ${SOURCES}/libcsv FILES libcsv.c HEADERS csv.h)
library(zstd ${SOURCES}/libzstd/lib FILES common/*.c decompress/*.[cS] HEADERS zstd.h zstd_errors.h)

library(png ${SOURCES}/libpng1.6 FILES png.c png[egmprsw]*.c pngtrans.c HEADERS png.h pngconf.h
        DEFINITIONS PNG_ARM_NEON_OPT=0)
configure_file(${SOURCES}/libpng1.6/scripts/pnglibconf.h.prebuilt pnglibconf.h COPYONLY)
target_include_directories(png PRIVATE ${PROJECT_BINARY_DIR})
install(FILES ${PROJECT_BINARY_DIR}/pnglibconf.h DESTINATION include)
target_compile_options(png PRIVATE -include math.h) # or it takes macOS for its ancestor too, and asks for fp.h
target_link_libraries(png z)
target_link_libraries(minizip z)

file(GLOB capnproto ${SOURCES}/capnproto/src ${SOURCES}/capnproto/c++/src)
set(kj array common debug encoding exception hash io memory mutex refcount source-location string table time units)
set(capnp any arena blob layout message serialize)
foreach(name IN ITEMS kj capnp)
  list(TRANSFORM ${name} REPLACE "(.+)" "${name}/\\1.c++")
  library(${name} ${capnproto} FILES ${${name}} HEADERS ${name}/*.h UNDER ${name})
endforeach()

if(APPLE)
  install(FILES libiconv.tbd DESTINATION lib)
  set(platform darwin64-arm64 -DOPENSSL_NO_APPLE_CRYPTO_RANDOM) # zig lacks that header
else()
  set(platform linux-${CMAKE_SYSTEM_PROCESSOR})
endif()

# Only libcrypto, for hashes, base64 and Ed25519. It reads no configuration, so no system's can turn those off.
set(left_out
    afalgeng aria async autoerrinit autoload-config bf camellia cast chacha cmac cmp cms comp ct des dh dsa dso
    ec2m engine err idea legacy md4 module ocb ocsp poly1305 rc2 rc4 rmd160 scrypt seed shared siphash siv sm2 sm3
    sm4 sock srp tests ts ui-console whirlpool)
list(TRANSFORM left_out PREPEND no-)
ProcessorCount(jobs)
ExternalProject_Add(
  openssl
  SOURCE_DIR ${SOURCES}/openssl
  CONFIGURE_COMMAND perl <SOURCE_DIR>/Configure ${platform} ${left_out} ${flags}
                    CC=${CMAKE_C_COMPILER} AR=${CMAKE_AR} RANLIB=${CMAKE_RANLIB}
  BUILD_COMMAND make build_generated
  COMMAND make --jobs ${jobs} libcrypto.a
  INSTALL_COMMAND ""
  LOG_CONFIGURE ON LOG_BUILD ON LOG_OUTPUT_ON_FAILURE ON)
ExternalProject_Get_Property(openssl BINARY_DIR)
install(FILES ${BINARY_DIR}/libcrypto.a DESTINATION lib)
install(DIRECTORY ${SOURCES}/openssl/include/openssl ${BINARY_DIR}/include/openssl DESTINATION include)

file(GLOB curl ${PACKAGES}/usr/include/*/curl)
install(DIRECTORY ${PACKAGES}/usr/include/ ${curl} DESTINATION include)
file(GLOB descriptions ${PACKAGES}/usr/share/cmake/*)
install(DIRECTORY ${descriptions} DESTINATION share/cmake)

file(GLOB notices ${SOURCES}/*/debian/copyright ${PACKAGES}/usr/share/doc/*/copyright)
foreach(notice IN LISTS notices)
  string(REGEX REPLACE "(/debian)?/copyright$" "" folder ${notice})
  cmake_path(GET folder FILENAME package)
  install(FILES ${notice} DESTINATION licenses RENAME ${package}.txt)
endforeach()
install(FILES /usr/share/common-licenses/Apache-2.0 /usr/share/common-licenses/LGPL-2.1 DESTINATION licenses)
