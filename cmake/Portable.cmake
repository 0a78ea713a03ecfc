# On Debian and Ubuntu, pip's build brings its own compiler and libraries, so that nothing has to be installed first.

option(CAMBER_SYSTEM_LIBRARIES "Make pip's build use the system's compiler and libraries" OFF)
if(SKBUILD AND EXISTS /etc/debian_version AND NOT CAMBER_SYSTEM_LIBRARIES AND NOT CMAKE_TOOLCHAIN_FILE)
  execute_process(
    COMMAND ${Python_EXECUTABLE} -B -m portable.toolchain ${CMAKE_BINARY_DIR}/toolchain
    WORKING_DIRECTORY ${CMAKE_CURRENT_LIST_DIR}/../tools
    OUTPUT_VARIABLE CMAKE_TOOLCHAIN_FILE OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
endif()
