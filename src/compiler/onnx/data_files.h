// The files beside an ONNX model that hold its tensors' data.
#pragma once

#include <set>

#include "base/files.h"

namespace camber {

std::set<Path> external_data_files(const Path& path);

}  // namespace camber
