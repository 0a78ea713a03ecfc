file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_library(camber_harness STATIC ${sources})
target_link_libraries(camber_harness PUBLIC camber_runtime camber_arrays)

if(CAMBER_BUILD_COMPILER)
  add_subdirectory(compiling)
endif()
