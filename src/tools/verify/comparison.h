// How far one output lies from its reference, over any number of steps.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "artifact/plan.h"
#include "io/arrays/exact_number.h"

namespace camber {

// A value agrees if it is within atol + rtol * |expected|.
struct Tolerance {
  double atol = 0;
  double rtol = 0;
};

// Every value within a tolerance, or the whole output within a relative L2 error.
struct Criterion {
  Tolerance tolerance;
  std::optional<double> relative_l2;
};

// The same output from runs of the reference that round as float32 may. How far they stray, the output may too.
struct Roundings {
  std::vector<Tensor> runs;
  // One value that rounds to another level then moves many others, and no two runs move the same ones.
  bool is_quantised = false;
};

// Along each axis, where the element with that flat index lies.
Shape position_of(int64_t index, const Shape& shape);

class Comparison {
 public:
  // `slices` name parts of the output's last axis.
  Comparison(TensorSpec output, std::vector<OutputSlice> slices, Criterion criterion);

  // The tensors have any element types, and their shapes of this step. `occasion` says which step this
  // was, for messages.
  void add(const Tensor& actual, const Tensor& expected, const std::string& occasion, Roundings roundings = {});

  // NaN agrees only with NaN, and an output that is never anything else does not pass.
  bool passed() const { return !is_all_nan() && !differs(); }
  bool differs() const;

  // One line: what held and the errors, or on a failure the slices and the worst element.
  std::string summary() const;

 private:
  struct Element {
    double excess = 0;  // its error as a multiple of what is allowed
    int64_t index = 0;
    ExactNumber actual;
    ExactNumber expected;
    std::string occasion;
    Shape shape;
  };

  void add_element(int64_t index, ExactNumber actual, ExactNumber expected, const std::string& occasion,
                   const std::vector<Tensor>& roundings, double shared_leeway);
  bool is_within_tolerance(ExactNumber actual, ExactNumber expected, double leeway = 0) const;
  bool rounding_explains(int64_t index, ExactNumber actual, ExactNumber expected, const std::vector<Tensor>& roundings,
                         double shared_leeway) const;
  std::string describe_agreement() const;
  double relative_l2() const;
  bool is_all_nan() const { return count_ > 0 && both_nan_ == count_; }
  const OutputSlice* slice_at(int64_t index, const Shape& shape) const;
  std::string describe_worst() const;

  TensorSpec output_;
  std::vector<OutputSlice> slices_;
  Criterion criterion_;
  int64_t count_ = 0;
  int64_t both_nan_ = 0;
  int64_t outside_ = 0;    // of the tolerance
  int64_t explained_ = 0;  // outside it too, but by no more than rounding explains
  double largest_error_ = 0;
  double squared_error_ = 0;
  double squared_reference_ = 0;
  double squared_rounding_ = 0;  // the error of the rounded run that strays most
  Element worst_;
  Shape shape_;               // of the tensors being added
  std::string wrong_length_;  // describes the first time that a shape differed
  std::vector<bool> slice_differs_;
};

}  // namespace camber
