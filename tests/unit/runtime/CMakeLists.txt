add_library(runtime_test_kernels MODULE kernels.cc)
target_include_directories(runtime_test_kernels PRIVATE ${PROJECT_SOURCE_DIR}/src)

add_library(linked_kernels MODULE linked_kernels.cc)
target_include_directories(linked_kernels PRIVATE ${PROJECT_SOURCE_DIR}/src)

add_library(sized_kernels MODULE sized_kernels.cc)
target_include_directories(sized_kernels PRIVATE ${PROJECT_SOURCE_DIR}/src)

add_library(sized_plans INTERFACE)
add_dependencies(sized_plans sized_kernels)
target_compile_definitions(sized_plans INTERFACE SIZED_KERNELS="$<TARGET_FILE:sized_kernels>"
  SIZED_KERNELS_SOURCE="${CMAKE_CURRENT_SOURCE_DIR}/sized_kernels.inc")

camber_test(runtime camber_runtime sized_plans)
add_dependencies(runtime_test runtime_test_kernels linked_kernels)
target_compile_definitions(runtime_test PRIVATE TEST_KERNELS="$<TARGET_FILE:runtime_test_kernels>"
  LINKED_KERNELS="$<TARGET_FILE:linked_kernels>")
if(CAMBER_SANITIZE MATCHES "address")
  target_compile_definitions(runtime_test PRIVATE TEST_WITH_ADDRESS_SANITIZER)
endif()
camber_test_on_portable_os(runtime)

if(CAMBER_BUILD_COMPILER AND NOT CAMBER_SANITIZE AND NOT CMAKE_CROSSCOMPILING)
  add_dependencies(runtime_test cuda_emulator)
  add_test(NAME sizes_on_cuda COMMAND runtime_test --gtest_filter=Sized*)
  set_tests_properties(sizes_on_cuda PROPERTIES ENVIRONMENT
    "CAMBER_TEST_TARGET=cuda:sm_90;LD_LIBRARY_PATH=${PROJECT_BINARY_DIR}/tests/emulator")
  add_test(NAME sizes_on_opencl COMMAND runtime_test --gtest_filter=Sized*)
  set_tests_properties(sizes_on_opencl PROPERTIES ENVIRONMENT "CAMBER_TEST_TARGET=opencl;POCL_WORK_GROUP_SPECIALIZATION=0")
endif()
