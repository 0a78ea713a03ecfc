find_package(benchmark REQUIRED)

add_executable(warp_bench EXCLUDE_FROM_ALL warp_bench.cpp)
target_link_libraries(warp_bench PRIVATE camber_camera benchmark::benchmark_main)
