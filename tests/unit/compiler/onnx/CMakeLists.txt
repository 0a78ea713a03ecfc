camber_test(onnx camber_compiler)
target_include_directories(onnx_test SYSTEM PRIVATE ${PROTOZERO_INCLUDE_DIR})
target_compile_definitions(onnx_test PRIVATE CAMBER_DOCS="${PROJECT_SOURCE_DIR}/docs")
