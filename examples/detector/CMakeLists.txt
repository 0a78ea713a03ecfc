cmake_minimum_required(VERSION 3.22)
project(detector LANGUAGES CXX)

find_package(camber REQUIRED)
add_executable(detector detector.cc)
target_compile_features(detector PRIVATE cxx_std_17)
target_link_libraries(detector PRIVATE camber::runtime)
