// From one ONNX file to a graph of primitives.
#pragma once

#include "compiler/model.h"

namespace camber {

// Gives the float32 form of the model, with its metadata, output slices and source, and no states.
//
// Applies those of `options.shapes` and `options.bound` that name one of this file's inputs; a bound input becomes a
// constant. Weights are not copied: the graph keeps the file mapped.
Model import_onnx(const Path& path, const ModelOptions& options, const NoteSink& note);

}  // namespace camber
