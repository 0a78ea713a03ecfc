// Cutting a model down to what some of its tensors need.
#pragma once

#include "artifact/plan.h"
#include "compiler/onnx/file.h"

namespace camber::onnx {

// Makes `tensors` the outputs, and drops the nodes and inputs that they do not need. An output that `states` feeds back
// to an input that stays is kept too.
void extract(File& file, const std::vector<std::string>& tensors, const Properties& states);

}  // namespace camber::onnx
