# The runtime's own GPU kernels as AMD code objects, which the clang of Ptx.cmake makes without ROCm.

if(CMAKE_SCRIPT_MODE_FILE)
  set(entries "")
  foreach(chip IN LISTS CHIPS)
    execute_process(
      COMMAND ${CLANG} --target=amdgcn-amd-amdhsa -mcpu=${chip} -mcumode -nogpulib -x c++ -std=c++20 -O2 -fno-ident
              -fvisibility=hidden -ffp-contract=off -mllvm -disable-promote-alloca-to-lds -DCAMBER_PLUG_IN
              -Wno-pragma-once-outside-header -I ${INCLUDES} -c ${SOURCE} -o ${OUTPUT}.o COMMAND_ERROR_IS_FATAL ANY)
    file(READ ${OUTPUT}.o bytes HEX)
    file(SIZE ${OUTPUT}.o size)
    string(REGEX REPLACE "(..)" "\\\\x\\1" bytes "${bytes}")
    string(APPEND entries "{\"amd:${chip}\", {\"${bytes}\", ${size}}},\n")
  endforeach()
  file(WRITE ${OUTPUT} "${entries}")
  return()
endif()

set(CAMBER_AMD_CHIPS "")
if(CAMBER_MAKES_PTX)
  execute_process(COMMAND ${CAMBER_PTX_CLANG} -print-targets OUTPUT_VARIABLE targets ERROR_QUIET)
  if(targets MATCHES amdgcn)
    set(CAMBER_AMD_CHIPS gfx1100 gfx1101 gfx1102 gfx1103 gfx1150 gfx1151 gfx1200 gfx1201)
  endif()
endif()

# Lets `target` include NAME_amd.inc, for a `source` called NAME.h: the elements of a list of AmdCode, or none without
# clang.
function(camber_embed_amd_code target source)
  cmake_path(GET source STEM name)
  set(output ${CMAKE_CURRENT_BINARY_DIR}/${name}_amd.inc)
  file(GLOB headers *.h)
  add_custom_command(
    OUTPUT ${output}
    COMMAND ${CMAKE_COMMAND} -DCLANG=${CAMBER_PTX_CLANG} -DINCLUDES=${PROJECT_SOURCE_DIR}/src "-DCHIPS=${CAMBER_AMD_CHIPS}"
            -DSOURCE=${CMAKE_CURRENT_SOURCE_DIR}/${source} -DOUTPUT=${output} -P ${CMAKE_CURRENT_FUNCTION_LIST_FILE}
    DEPENDS ${source} ${headers} ${PROJECT_SOURCE_DIR}/src/runtime/kernel_dialect.h ${CMAKE_CURRENT_FUNCTION_LIST_FILE}
    VERBATIM)
  target_sources(${target} PRIVATE ${output})
  target_include_directories(${target} SYSTEM PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
endfunction()
