// From ONNX files to the one model that the compiler takes.
#pragma once

#include "compiler/model.h"
#include "tools/shapes.h"

namespace camber {

// Imports the files, composes them if `options.openpilot` asks for that, and links the states.
Model load_model(const std::vector<Path>& files, const ModelOptions& options, const NoteSink& note);

// The model that those gave, for just these shapes, or else for modest ones. The interpreter knows only fixed sizes.
Model fixed_model(const Model& model, const std::vector<Path>& files, const ModelOptions& options,
                  const std::optional<InputShapes>& shapes = {});

}  // namespace camber
