// Giving each of a model's inputs its shape, or the value that the user bound to it.
#pragma once

#include "compiler/model.h"
#include "compiler/onnx/scope.h"

namespace camber::onnx {

// Gives the free sizes.
std::vector<ir::Size> define_inputs(const File& file, const ModelOptions& options, const NoteSink& note, Scope& scope);

// Whether `shape` has the declared rank, and can have the declared fixed sizes.
bool fits(const ir::Sizes& shape, const DeclaredTensor& declared);

}  // namespace camber::onnx
