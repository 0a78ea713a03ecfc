// From ONNX files to an artifact.
#pragma once

#include "compiler/compile.h"

namespace camber {

void compile_files(const std::vector<Path>& files, const Path& artifact, const CompileOptions& options);

}  // namespace camber
