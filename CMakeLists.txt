cmake_minimum_required(VERSION 3.22)
project(camber VERSION 0.1.0 LANGUAGES CXX)

option(CAMBER_BUILD_COMPILER "Build the compiler and the program, and not the runtime alone" ON)
option(CAMBER_BUILD_PYTHON "Build the Python package" ON)
option(CAMBER_BUILD_TESTS "Build the C++ tests" OFF)
option(CAMBER_WARNINGS_AS_ERRORS "Fail the build on a compiler warning" OFF)
set(CAMBER_SANITIZE "" CACHE STRING "Sanitizers to build with, as -fsanitize= spells them")

include(cmake/Conventions.cmake)

add_subdirectory(src/base)
add_subdirectory(src/artifact)
add_subdirectory(src/runtime)
add_subdirectory(src/camera)
add_subdirectory(src/openpilot)

if(CAMBER_BUILD_COMPILER)
  add_subdirectory(src/video)
  add_subdirectory(src/compiler)
  add_subdirectory(src/arrays)
  add_subdirectory(src/harness)
  add_subdirectory(src/cli)
endif()

if(CAMBER_BUILD_PYTHON)
  add_subdirectory(python)
endif()

if(CAMBER_BUILD_TESTS)
  enable_testing()
  add_subdirectory(tests/unit)
  add_subdirectory(bench)
endif()
