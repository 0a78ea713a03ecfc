find_package(GTest REQUIRED)
include(GoogleTest)

# Builds every source under the calling folder into the program <name>_test.
function(camber_test name)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
  add_executable(${name}_test ${sources})
  target_include_directories(${name}_test PRIVATE ${PROJECT_SOURCE_DIR}/tests/unit)
  target_link_libraries(${name}_test PRIVATE GTest::gmock_main ${ARGN})
  # Optimising test bodies triples their build time and buys nothing.
  target_compile_options(${name}_test PRIVATE -O0)
  gtest_discover_tests(${name}_test DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT 60)
endfunction()

file(GLOB suites CONFIGURE_DEPENDS */CMakeLists.txt */*/CMakeLists.txt)
if(NOT CAMBER_BUILD_COMPILER)
  list(FILTER suites INCLUDE REGEX "/(artifact|base|camera|runtime)/CMakeLists.txt$")
endif()
foreach(suite IN LISTS suites)
  cmake_path(GET suite PARENT_PATH folder)
  add_subdirectory(${folder})
endforeach()
