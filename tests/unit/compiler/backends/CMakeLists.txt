camber_test(backends camber_arrays camber_compiler camber_runtime)

# The problems that assume nothing of a CPU's kernels run again on the CUDA emulator, and on OpenCL.
if(NOT CAMBER_SANITIZE)
  add_dependencies(backends_test cuda_emulator)
  file(STRINGS portable_tests.txt patterns REGEX "^[^#]")
  list(JOIN patterns ":" filter)
  add_test(NAME backends_on_cuda COMMAND backends_test --gtest_filter=${filter})
  set_tests_properties(backends_on_cuda PROPERTIES COST 100 ENVIRONMENT
    "CAMBER_TEST_TARGET=cuda:sm_90;LD_LIBRARY_PATH=${PROJECT_BINARY_DIR}/tests/emulator")
  # PoCL is slow to build kernels, so only `make test-all` gives it every problem.
  set(share "*/RandomGraphs.*:*/GpuKernels.Fast*:*/GpuKernels.Softmax*:*/GpuKernels.Large*")
  add_test(NAME backends_on_opencl COMMAND backends_test --gtest_filter=${share})
  add_test(NAME more_backends_on_opencl COMMAND backends_test --gtest_filter=${filter}-${share})
  set_tests_properties(more_backends_on_opencl PROPERTIES LABELS slow)
  set_tests_properties(backends_on_opencl more_backends_on_opencl PROPERTIES COST 200 ENVIRONMENT
    "CAMBER_TEST_TARGET=opencl;POCL_WORK_GROUP_SPECIALIZATION=0")
endif()
