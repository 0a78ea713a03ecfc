// Compiling again from the ONNX files that an artifact carries.
#pragma once

#include "artifact/reader.h"
#include "compiler/compile.h"

namespace camber {

// Writes the embedded files under `folder`, and gives the models among them in their original order.
std::vector<Path> unpack_models(const Artifact& artifact, const Path& folder);

// What the artifact was compiled with, all but its targets.
CompileOptions options_of(const Artifact& artifact);

}  // namespace camber
