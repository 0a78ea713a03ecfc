find_package(BZip2 REQUIRED)
find_program(CAPNP capnp REQUIRED)
find_path(CAPNP_INCLUDE_DIR capnp/serialize.h REQUIRED)
find_path(ZSTD_INCLUDE_DIR zstd.h REQUIRED)
find_library(CAPNP_LIBRARY capnp REQUIRED)
find_library(KJ_LIBRARY kj REQUIRED)
find_library(ZSTD_LIBRARY zstd REQUIRED)

set(generated ${CMAKE_CURRENT_BINARY_DIR}/generated)
file(MAKE_DIRECTORY ${generated})
add_custom_command(
  OUTPUT ${generated}/event.capnp.h
  BYPRODUCTS ${generated}/event.capnp.c++ # only reflection needs it
  COMMAND ${CAPNP} compile --output=c++:${generated} event.capnp
  WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}/log
  DEPENDS log/event.capnp
  VERBATIM)

camber_library(route camber_openpilot camber_tables camber_video)
target_sources(camber_route PRIVATE ${generated}/event.capnp.h)
target_include_directories(camber_route SYSTEM PRIVATE ${generated} ${CAPNP_INCLUDE_DIR} ${ZSTD_INCLUDE_DIR})
target_link_libraries(camber_route PRIVATE ${CAPNP_LIBRARY} ${KJ_LIBRARY} ${ZSTD_LIBRARY} BZip2::BZip2)
