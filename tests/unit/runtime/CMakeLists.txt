add_library(runtime_test_kernels MODULE kernels.cc)
target_include_directories(runtime_test_kernels PRIVATE ${PROJECT_SOURCE_DIR}/src)

camber_test(runtime camber_runtime)
add_dependencies(runtime_test runtime_test_kernels)
target_compile_definitions(runtime_test PRIVATE TEST_KERNELS="$<TARGET_FILE:runtime_test_kernels>")
if(CAMBER_SANITIZE MATCHES "address")
  target_compile_definitions(runtime_test PRIVATE TEST_WITH_ADDRESS_SANITIZER)
endif()
