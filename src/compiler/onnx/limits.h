// How large a model may be. Each limit is far above real models, and keeps a damaged file from using up the machine.
#pragma once

#include "compiler/ir/size.h"

namespace camber::onnx {

inline constexpr int64_t kOldestOpset = 1;
inline constexpr int64_t kNewestOpset = 29;

inline constexpr size_t kMaxNodes = 250'000;
inline constexpr size_t kMaxAttributes = 500'000;
inline constexpr int64_t kMaxUnrolledNodes = 50'000;
inline constexpr int kMaxNesting = 32;  // of subgraphs and functions
inline constexpr size_t kMaxRank = 16;
inline constexpr size_t kMaxTensorBytes = size_t{8} << 30;
inline constexpr size_t kMaxBoundBytes = size_t{256} << 30;  // at the bounds of run-time sizes
inline constexpr int64_t kMaxRunTimeSizes = 4096;            // in one input of a node
inline constexpr int kMaxLoopAttempts = 1000;
inline constexpr size_t kMaxLoopBytes = size_t{1} << 30;  // of one value that grows, or is collected
inline constexpr int64_t kMaxTrips = 65536;
inline constexpr int64_t kMaxWindowValue = int64_t{1} << 24;    // a kernel size, stride, dilation or padding
inline constexpr int64_t kMaxKnownElements = int64_t{1} << 22;  // in a value that the importer itself works out

inline void check_size(DType dtype, const ir::Sizes& shape) {
  // An empty tensor's other extents count too, since its strides are products of them.
  Shape extents = shape.bounds();
  std::erase(extents, 0);
  const size_t limit = shape.is_constant() ? kMaxTensorBytes : kMaxBoundBytes;
  if (byte_size(dtype, extents) > limit) {
    reject("a {} tensor of shape {} is over the limit of {} GiB", name_of(dtype), to_string(shape), limit >> 30);
  }
}

inline void check_nesting(int depth) {
  if (depth > kMaxNesting) reject("subgraphs and functions nest deeper than the limit of {}", kMaxNesting);
}

inline void check_rank(size_t rank) {
  if (rank > kMaxRank) reject("a tensor has {} axes, over the limit of {}", rank, kMaxRank);
}

}  // namespace camber::onnx
