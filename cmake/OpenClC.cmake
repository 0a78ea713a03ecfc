# The runtime's own kernels as OpenCL C, which the device's driver builds.

# Joins the headers, in the order that they include each other, into a string literal named for the last: NAME_cl.inc.
function(camber_embed_opencl_c target)
  set(text "")
  foreach(header IN ITEMS ${PROJECT_SOURCE_DIR}/src/runtime/kernel_dialect.h ${ARGN})
    file(READ ${header} part)
    string(APPEND text "${part}")
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${header})
    cmake_path(GET header STEM name)
  endforeach()
  string(REGEX REPLACE "#(include|pragma once)[^\n]*" "" text "${text}")
  file(CONFIGURE OUTPUT ${name}_cl.inc CONTENT "R\"cl(@text@)cl\"\n" @ONLY)
  target_include_directories(${target} SYSTEM PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
endfunction()
