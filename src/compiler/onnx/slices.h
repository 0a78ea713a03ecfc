// openpilot's `output_slices` property: base64 of a pickled dict from names to Python slices.
#pragma once

#include <optional>
#include <vector>

#include "artifact/plan.h"

namespace camber::onnx {

// The slices in `metadata`, if it has any, resolved against an axis of `length` as Python would. Without a length,
// those that depend on it are left out. Nothing in the pickle is executed, and anything but such a dict is bad input.
std::vector<OutputSlice> output_slices_of(const Properties& metadata, std::optional<int64_t> length);

}  // namespace camber::onnx
