// What a step says beside its outputs: the lengths of bounded ones, and whether an index was out of range.
#pragma once

#include <span>
#include <vector>

#include "artifact/plan.h"
#include "runtime/step.h"

namespace camber {

// Only the constructor, and an error, allocate.
class StepReport {
 public:
  explicit StepReport(const Interface& interface);

  // The caller's buffers, followed by one for the report if the model writes any.
  std::span<const OutputBuffer> after(std::span<const OutputBuffer> outputs);

  // To be called after each step. A bad index is bad input.
  void check_indices() const;
  void read_lengths();

  const Shape& shape_of(size_t output) const { return shapes_.at(output); }

 private:
  struct Bounded {
    size_t output;
    size_t axis;
    int64_t capacity;
  };

  std::vector<Shape> shapes_;
  std::vector<Bounded> bounded_;
  std::vector<std::string> index_checks_;
  std::vector<int64_t> entries_;
  std::vector<OutputBuffer> buffers_;
};

}  // namespace camber
