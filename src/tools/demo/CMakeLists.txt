camber_library(demo camber_overlay)

# The program carries the model, so that it needs no other file wherever it is installed.
set(model ${CMAKE_CURRENT_SOURCE_DIR}/toy_driving.onnx)
set_source_files_properties(toy_model.cpp PROPERTIES COMPILE_DEFINITIONS "CAMBER_TOY_MODEL=\"${model}\"" OBJECT_DEPENDS ${model})
set_source_files_properties(render.cpp PROPERTIES COMPILE_OPTIONS -O3)
