// From ONNX files to the one model that the compiler takes.
#pragma once

#include "compiler/model.h"

namespace camber {

// Imports the files, composes them if `options.openpilot` asks for that, and links the states.
Model load_model(const std::vector<Path>& files, const ModelOptions& options, const NoteSink& note);

}  // namespace camber
