// The files beside an ONNX model that hold its tensors' data.
#pragma once

#include <set>

#include "base/files.h"

namespace camber {

// As the model names them, relative to its folder.
std::set<Path> external_data_names(const Path& path);

// Those that are there.
std::set<Path> external_data_files(const Path& path);

}  // namespace camber
