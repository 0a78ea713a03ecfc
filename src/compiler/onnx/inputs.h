// Giving each of a model's inputs a static shape, or the value that the user bound to it.
#pragma once

#include "compiler/model.h"
#include "compiler/onnx/scope.h"

namespace camber::onnx {

void define_inputs(const File& file, const ModelOptions& options, const NoteSink& note, Scope& scope);

// Whether `shape` has the declared rank and fixed sizes.
bool fits(const Shape& shape, const DeclaredTensor& declared);

}  // namespace camber::onnx
