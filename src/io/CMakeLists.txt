if(CAMBER_BUILD_PROGRAM OR CAMBER_BUILD_COMPILER)
  add_subdirectory(arrays)
endif()

if(CAMBER_BUILD_COMPILER)
  add_subdirectory(tables)
  add_subdirectory(video)
endif()
