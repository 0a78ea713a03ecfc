# The runtime's own GPU kernels, which clang turns into PTX without any CUDA toolkit.

if(CMAKE_SCRIPT_MODE_FILE)
  set(entries "")
  foreach(architecture IN LISTS ARCHITECTURES)
    # The oldest version of PTX that knows the chip, so that every driver of that chip reads it.
    if(architecture LESS 90)
      set(version 63)
    else()
      set(version 78)
    endif()
    execute_process(
      COMMAND ${CLANG} -x cuda --cuda-device-only -nocudainc -nocudalib --cuda-path=${OUTPUT}.none
              --cuda-gpu-arch=sm_${architecture} --cuda-feature=+ptx${version} -std=c++20 -O2 -ffp-contract=off
              -Wno-pragma-once-outside-header -I ${INCLUDES} -S ${SOURCE} -o -
      OUTPUT_VARIABLE text COMMAND_ERROR_IS_FATAL ANY)
    string(APPEND entries "{${architecture}, R\"ptx(${text})ptx\"},\n")
  endforeach()
  file(WRITE ${OUTPUT} "${entries}")
  return()
endif()

function(camber_check_ptx_clang usable program)
  execute_process(COMMAND ${program} --version OUTPUT_VARIABLE version ERROR_QUIET)
  execute_process(COMMAND ${program} -print-targets OUTPUT_VARIABLE targets ERROR_QUIET)
  if(NOT targets MATCHES nvptx64 OR NOT version MATCHES "clang version ([0-9]+)" OR CMAKE_MATCH_1 LESS 18)
    set(${usable} FALSE PARENT_SCOPE)
  endif()
endfunction()

set(clang_names clang)
foreach(release RANGE 18 30)
  list(PREPEND clang_names clang-${release})
endforeach()
find_program(CAMBER_PTX_CLANG NAMES ${clang_names} DOC "The clang that compiles the GPU's warp, or OFF")
set(CAMBER_MAKES_PTX FALSE)
if(CAMBER_PTX_CLANG)
  set(CAMBER_MAKES_PTX TRUE)
  camber_check_ptx_clang(CAMBER_MAKES_PTX ${CAMBER_PTX_CLANG})
endif()
if(NOT CAMBER_MAKES_PTX)
  message(STATUS "No clang 18 or newer that targets NVPTX was found, so this build will warp only on the CPU")
endif()

# Lets `target` include NAME_ptx.inc, for a `source` called NAME.h: the elements of a list of Ptx, or none without clang.
function(camber_embed_ptx target source)
  cmake_parse_arguments(PARSE_ARGV 2 given "" "" "ARCHITECTURES;DEPENDS")
  cmake_path(GET source STEM name)
  set(output ${CMAKE_CURRENT_BINARY_DIR}/${name}_ptx.inc)
  if(CAMBER_MAKES_PTX)
    set(command ${CMAKE_COMMAND} -DCLANG=${CAMBER_PTX_CLANG} -DINCLUDES=${PROJECT_SOURCE_DIR}/src
                -DSOURCE=${CMAKE_CURRENT_SOURCE_DIR}/${source})
  else()
    set(command ${CMAKE_COMMAND})
    set(given_ARCHITECTURES "")
  endif()
  add_custom_command(
    OUTPUT ${output}
    COMMAND ${command} "-DARCHITECTURES=${given_ARCHITECTURES}" -DOUTPUT=${output} -P ${CMAKE_CURRENT_FUNCTION_LIST_FILE}
    DEPENDS ${source} ${given_DEPENDS} ${PROJECT_SOURCE_DIR}/src/runtime/kernel_dialect.h ${CMAKE_CURRENT_FUNCTION_LIST_FILE}
    VERBATIM)
  target_sources(${target} PRIVATE ${output})
  target_include_directories(${target} SYSTEM PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
endfunction()
