// The shapes of a session's outputs, which change from step to step where an axis is bounded.
#pragma once

#include <span>
#include <vector>

#include "artifact/plan.h"
#include "runtime/step.h"

namespace camber {

// Only the constructor allocates.
class OutputShapes {
 public:
  explicit OutputShapes(const Interface& interface);

  // The caller's buffers, followed by one for the lengths if the model writes any.
  std::span<const OutputBuffer> with_lengths(std::span<const OutputBuffer> outputs);

  // To be called after each step.
  void read_lengths();

  const Shape& operator[](size_t index) const { return shapes_.at(index); }

 private:
  struct Bounded {
    size_t output;
    size_t axis;
    int64_t capacity;
  };

  std::vector<Shape> shapes_;
  std::vector<Bounded> bounded_;
  std::vector<int64_t> lengths_;
  std::vector<OutputBuffer> buffers_;
};

}  // namespace camber
