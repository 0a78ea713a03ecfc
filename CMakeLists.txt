cmake_minimum_required(VERSION 3.22)
project(camber VERSION 0.1.0 LANGUAGES CXX)

option(CAMBER_BUILD_TESTS "Build the C++ tests" OFF)
option(CAMBER_WARNINGS_AS_ERRORS "Fail the build on a compiler warning" OFF)
set(CAMBER_SANITIZE "" CACHE STRING "Sanitizers to build with, as -fsanitize= spells them")

include(cmake/Conventions.cmake)

add_subdirectory(src/base)
add_subdirectory(src/artifact)
add_subdirectory(src/runtime)
add_subdirectory(src/camera)
add_subdirectory(src/openpilot)
add_subdirectory(src/video)
add_subdirectory(src/compiler)
add_subdirectory(src/cli)

if(CAMBER_BUILD_TESTS)
  enable_testing()
  add_subdirectory(tests/unit)
  add_subdirectory(bench)
endif()
