// Resamples one axis of a tensor, for Resize and Upsample.
#pragma once

#include "compiler/onnx/ops/common.h"

namespace camber::onnx {

inline constexpr double kFloat32Error = 0x1p-24;

struct ResizedAxis {
  int axis = 0;
  Size input;
  Size output;
  double scale = 1;        // if it is known
  double scale_error = 0;  // relative: a float32 of 0.3 stands for three tenths
  Expr run_time_scale;     // a float32, if it is not; absent if it is the ratio of the sizes
  bool follows_sizes = false;
  float crop_start = 0;
  float crop_end = 1;

  bool is_known() const { return input.is_constant() && output.is_constant() && !run_time_scale; }
};

// The defaults are the meaning of Upsample, and of Resize at opset 10.
struct Sampling {
  std::string_view mode;
  std::string_view coordinates = "asymmetric";
  std::string_view rounding;  // empty: down when enlarging, up when shrinking
  double cubic_a = -0.75;
  double extrapolation = 0;
  bool exclude_outside = false;
  bool antialias = false;

  bool crops() const { return coordinates == "tf_crop_and_resize"; }
};

// Where each output lies in the input, in float32, as the frameworks that trained the models have it.
Value coordinates_of(ir::Graph& graph, const ResizedAxis& axis, const Sampling& sampling);

// The nearest neighbour cannot afford that rounding, which would decide each tie, and so is found exactly.
Value resample(const Value& x, const ResizedAxis& axis, const Sampling& sampling);

}  // namespace camber::onnx
