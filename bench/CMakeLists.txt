find_package(benchmark REQUIRED)

add_executable(warp_bench EXCLUDE_FROM_ALL warp_bench.cpp)
target_link_libraries(warp_bench PRIVATE camber_camera benchmark::benchmark_main)

add_executable(kernel_bench EXCLUDE_FROM_ALL kernel_bench.cpp)
target_link_libraries(kernel_bench PRIVATE camber_compiler camber_tools benchmark::benchmark)
