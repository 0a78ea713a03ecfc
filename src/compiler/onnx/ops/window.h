// The sliding window that convolutions and pools describe with the same attributes.
#pragma once

#include <vector>

#include "compiler/onnx/ops/common.h"

namespace camber::onnx {

struct WindowAxis {
  int64_t input = 1;
  int64_t kernel = 1;
  int64_t stride = 1;
  int64_t dilation = 1;
  int64_t before = 0;  // padding
  int64_t after = 0;
  int64_t output = 1;

  int64_t span() const { return (kernel - 1) * dilation + 1; }
  // Where in the input a tap of the window at `place` lies.
  Index source(const Index& place, const Index& tap) const { return place * stride + tap * dilation - before; }
};

// One for each spatial axis.
using Window = std::vector<WindowAxis>;

// `x` is [N, C, spatial...]. With `round_up`, a last window may overhang the padding.
Window sliding_window(Call& call, const Value& x, const Shape& kernel, bool round_up = false);

// For a transposed convolution, whose padding is cut from its output.
Window transposed_window(Call& call, const Value& x, const Shape& kernel);

// One member of each axis, as in sizes(window, &WindowAxis::kernel).
Shape sizes(const Window& window, int64_t WindowAxis::* member);

// [batch, spatial..., channels]
Shape image_shape(int64_t batch, Shape spatial, int64_t channels);

// These read the call's attributes, and are defined beside their operators. `convolution` gives channels last.
Shape kernel_of(Call& call, const Value& weights);
Value convolution(Call& call, const Value& x, const Value& weights);
Value average_pooled(Call& call, const Value& x);

}  // namespace camber::onnx
