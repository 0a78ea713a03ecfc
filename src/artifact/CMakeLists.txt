find_program(FLATC flatc REQUIRED)
find_path(FLATBUFFERS_INCLUDE_DIR flatbuffers/flatbuffers.h REQUIRED)

set(generated ${CMAKE_CURRENT_BINARY_DIR}/generated)
add_custom_command(
  OUTPUT ${generated}/plan_generated.h
  COMMAND ${FLATC} --cpp -o ${generated} ${CMAKE_CURRENT_SOURCE_DIR}/plan.fbs
  DEPENDS plan.fbs
  VERBATIM)

camber_library(artifact camber_base)
target_sources(camber_artifact PRIVATE ${generated}/plan_generated.h)
target_include_directories(camber_artifact SYSTEM PRIVATE ${generated} ${FLATBUFFERS_INCLUDE_DIR})
