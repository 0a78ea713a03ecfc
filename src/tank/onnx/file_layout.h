// Pulling one ONNX file, with any external data beside it. The source is the file itself.
#pragma once

#include "tank/onnx/onnx_layout.h"

namespace camber::tank {

// With a `sha256`, no other file is taken, from the cache either.
std::unique_ptr<Layout> file_layout(const Cache& cache, std::unique_ptr<Machine> machine, Recipe recipe,
                                    std::string sha256);

// The hash that a cached entry was held to, or nothing.
std::string required_sha256_of(const Offer& offer);

}  // namespace camber::tank
