# libcamber_runtime.so: the C API over the runtime's static libraries. Other projects know it as camber::runtime.
include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_library(camber_shared SHARED ${sources})
add_library(camber::runtime ALIAS camber_shared)
set_target_properties(
  camber_shared
  PROPERTIES OUTPUT_NAME camber_runtime
             EXPORT_NAME runtime
             VERSION ${PROJECT_VERSION}
             SOVERSION 0
             LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib
             LINK_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
target_include_directories(camber_shared PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
target_link_libraries(camber_shared PRIVATE camber_openpilot)
# Apple's linker refuses undefined symbols unasked, and its loader keeps a library that has thread-local variables.
if(NOT APPLE)
  # It is never unloaded, since a load that was given up may still be running in it.
  target_link_options(camber_shared PRIVATE LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map
                      LINKER:-z,nodelete)
  if(NOT CAMBER_SANITIZE)
    target_link_options(camber_shared PRIVATE LINKER:-z,defs)
  endif()
endif()

set(cmake_folder ${CMAKE_INSTALL_LIBDIR}/cmake/camber)
install(TARGETS camber_shared EXPORT camber INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(DIRECTORY ${PROJECT_SOURCE_DIR}/include/camber TYPE INCLUDE FILES_MATCHING PATTERN "camber.h*")
install(EXPORT camber NAMESPACE camber:: FILE camberConfig.cmake DESTINATION ${cmake_folder})
write_basic_package_version_file(camberConfigVersion.cmake COMPATIBILITY AnyNewerVersion)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/camberConfigVersion.cmake DESTINATION ${cmake_folder})

# Its paths are relative to the file, so that the installation can be moved.
file(RELATIVE_PATH pkgconfig_to_includes ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig ${CMAKE_INSTALL_FULL_INCLUDEDIR})
configure_file(camber.pc.in camber.pc @ONLY)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/camber.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
