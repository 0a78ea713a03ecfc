// Kernels assume that what they write is not also something else.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "runtime/queue.h"

namespace camber {

// Buffers are numbered with the inputs first, and then the outputs. The second is always an output.
struct Overlap {
  size_t first;
  size_t second;
};

// Sorts the buffers by address, so that thousands of them take little time. Only the constructor allocates.
class OverlapFinder {
 public:
  explicit OverlapFinder(size_t most_buffers) { extents_.reserve(most_buffers); }

  // Inputs may overlap each other. `queue` is that of the device whose memory some are in, or null.
  std::optional<Overlap> find(std::span<const InputBuffer> inputs, std::span<const OutputBuffer> outputs,
                              const Queue* queue = nullptr);

 private:
  struct Extent {
    std::pair<Location, uintptr_t> allocation;
    uintptr_t start = 0;
    uintptr_t end = 0;
    size_t number = 0;
  };

  std::vector<Extent> extents_;
};

}  // namespace camber
