# Stand-ins for NVIDIA's two libraries, found through LD_LIBRARY_PATH. docs/internals/development.md describes them.

if(CAMBER_SANITIZE)
  return()  # the sanitizers cannot follow its fibers
endif()

function(camber_emulated_library name version)
  add_library(emulated_${name} SHARED ${ARGN})
  target_include_directories(emulated_${name} PRIVATE .)
  target_link_libraries(emulated_${name} PRIVATE camber_base Threads::Threads ${CMAKE_DL_LIBS})
  # Their threads and fibers outlive a dlclose.
  target_link_options(emulated_${name} PRIVATE -Wl,-z,nodelete -Wl,--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
  set_target_properties(emulated_${name} PROPERTIES OUTPUT_NAME ${name} SOVERSION ${version} CXX_VISIBILITY_PRESET default)
  add_dependencies(cuda_emulator emulated_${name})
endfunction()

find_package(Threads REQUIRED)
add_custom_target(cuda_emulator)

camber_emulated_library(nvrtc 13 nvrtc.cpp)
target_compile_definitions(emulated_nvrtc PRIVATE KERNEL_HEADERS="${CMAKE_CURRENT_SOURCE_DIR}/kernel")

file(GLOB_RECURSE headers CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/src/*_kernel.h ${PROJECT_SOURCE_DIR}/src/*_kernels.h)
foreach(header IN LISTS headers)
  file(READ ${header} text)
  string(REGEX MATCHALL "\nKERNEL [a-z0-9_]+" names "${text}")
  if(names)
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${header})
    string(APPEND twin_includes "#include \"${header}\"\n")
    list(TRANSFORM names REPLACE "\nKERNEL (.+)" "describe_kernel<::\\1>(\"\\1\"), ")
    string(APPEND twin_kernels ${names})
  endif()
endforeach()
configure_file(driver/twins.cpp.in twins.cpp @ONLY)
set_source_files_properties(${CMAKE_CURRENT_BINARY_DIR}/twins.cpp PROPERTIES COMPILE_OPTIONS "-w;-fno-strict-aliasing")

file(GLOB sources CONFIGURE_DEPENDS driver/*.cpp)
camber_emulated_library(cuda 1 ${sources} ${CMAKE_CURRENT_BINARY_DIR}/twins.cpp)
# A fortified longjmp refuses to change stacks.
set_source_files_properties(driver/threads.cpp PROPERTIES COMPILE_OPTIONS -U_FORTIFY_SOURCE)
