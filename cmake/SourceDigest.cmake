# Writes <name>.inc, a string that changes whenever any file under the given folders of src/ does.

if(CMAKE_SCRIPT_MODE_FILE)
  set(digests "")
  file(STRINGS ${LIST} sources)
  foreach(source IN LISTS sources)
    file(SHA256 ${source} digest)
    string(APPEND digests ${digest})
  endforeach()
  string(SHA256 digest "${digests}")
  file(WRITE ${OUTPUT} "\"${digest}\"\n")
  return()
endif()

function(camber_digest_sources target name)
  list(TRANSFORM ARGN REPLACE "(.+)" "${PROJECT_SOURCE_DIR}/src/\\1/*" OUTPUT_VARIABLE patterns)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${patterns})
  list(JOIN sources "\n" lines)
  set(stem ${CMAKE_CURRENT_BINARY_DIR}/${name})
  file(CONFIGURE OUTPUT ${stem}.txt CONTENT "@lines@\n" @ONLY)
  add_custom_command(
    OUTPUT ${stem}.inc
    COMMAND ${CMAKE_COMMAND} -DLIST=${stem}.txt -DOUTPUT=${stem}.inc -P ${CMAKE_CURRENT_FUNCTION_LIST_FILE}
    DEPENDS ${sources} ${stem}.txt ${CMAKE_CURRENT_FUNCTION_LIST_FILE}
    VERBATIM)
  target_sources(${target} PRIVATE ${stem}.inc)
  target_include_directories(${target} SYSTEM PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
endfunction()
