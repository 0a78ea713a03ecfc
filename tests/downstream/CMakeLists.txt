# A user's project: it sees only an installed camber. tests/e2e/capi/test_c_api.py builds and runs it.
cmake_minimum_required(VERSION 3.22)
project(downstream LANGUAGES C CXX)

find_package(camber 0.1 REQUIRED)
add_compile_options(-Wall -Wextra -Wpedantic -Werror)

add_executable(in_c in_c.c)
set_target_properties(in_c PROPERTIES C_STANDARD 99 C_EXTENSIONS OFF)
target_link_libraries(in_c PRIVATE camber::runtime)

foreach(program in_cpp sized any_frame)
  add_executable(${program} ${program}.cc)
  set_target_properties(${program} PROPERTIES CXX_STANDARD 17 CXX_EXTENSIONS OFF)
  target_link_libraries(${program} PRIVATE camber::runtime)
endforeach()
