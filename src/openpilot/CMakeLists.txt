add_subdirectory(model)
add_subdirectory(step)

if(CAMBER_BUILD_PROGRAM OR CAMBER_BUILD_PYTHON)
  add_subdirectory(devices)
endif()

if(CAMBER_BUILD_COMPILER)
  add_subdirectory(compose)
  add_subdirectory(overlay)
  add_subdirectory(route)
endif()
