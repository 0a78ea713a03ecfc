// The ONNX file that tools/train_demo.py writes.
#pragma once

#include <cstddef>
#include <span>

namespace camber::demo {

std::span<const std::byte> toy_model();

}  // namespace camber::demo
