// Making an entry from the caller's own ONNX files, in place of one that a source lacks.
#pragma once

#include "tank/onnx/onnx_layout.h"

namespace camber::tank {

// The cache keeps copies of the files. Without any, only what it has made before can be had.
std::unique_ptr<Layout> local_layout(const Cache& cache, std::unique_ptr<Machine> machine, Recipe recipe,
                                     const std::vector<Path>& models);

}  // namespace camber::tank
