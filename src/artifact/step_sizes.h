// The sizes of one step: those that the caller chose, what follows from them, and those that the step reported.
#pragma once

#include <span>
#include <vector>

#include "artifact/size_bounds.h"

namespace camber {

using ShapeView = std::span<const int64_t>;

// `interface` must outlive it. Only the constructor, an error, and what returns a Shape allocate.
class StepSizes {
 public:
  explicit StepSizes(const Interface& interface);

  // From a shape for each input, or from none for their upper bounds. Shapes that the model cannot take are bad input.
  // Each reported size is then at its bound.
  void choose(std::span<const ShapeView> input_shapes);
  void choose(const std::vector<Shape>& input_shapes);

  // The same from a value in bounds for each free size. It gives the number of demands that those fail.
  size_t try_free_sizes(std::span<const int64_t> free_sizes);

  // From the bytes of the step's report.
  void take_report(std::span<const std::byte> report);

  std::span<const int64_t> free_sizes() const { return free_sizes_; }

  // Of one of read_inputs() or written_outputs().
  int64_t size_along(const TensorSpec& spec, size_t axis) const;
  size_t bytes(const TensorSpec& spec) const;
  Shape shape(const TensorSpec& spec) const;

  std::vector<Shape> input_shapes() const;

 private:
  template <class Shapes>
  void choose_from(const Shapes& input_shapes);
  void take_shape(const TensorSpec& input, ShapeView shape);
  void evaluate();
  bool is_in_bounds(const TensorSpec& output) const;
  void require_demands_met() const;

  const Interface* interface_;
  std::vector<int64_t> values_;  // by operation
  std::vector<int64_t> free_sizes_;

  // The first axis to have given each free size, in this step.
  struct Giver {
    const TensorSpec* input = nullptr;
    ShapeView shape;
    size_t axis = 0;
  };
  std::vector<Giver> givers_;  // by operation
};

// Free sizes that the model takes, as near as could be found to the wanted ones.
std::optional<std::vector<int64_t>> accepted_sizes_near(const Interface& interface, const std::vector<int64_t>& wanted);

// Of each free size.
std::vector<SizeBounds> free_bounds(const Interface& interface);

}  // namespace camber
