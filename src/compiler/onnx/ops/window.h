// The sliding window that convolutions and pools describe with the same attributes.
#pragma once

#include <vector>

#include "compiler/onnx/ops/common.h"

namespace camber::onnx {

struct WindowAxis {
  Size input = 1;
  int64_t kernel = 1;
  int64_t stride = 1;
  int64_t dilation = 1;
  Size before = 0;  // padding
  Size after = 0;
  Size output = 1;

  int64_t span() const { return (kernel - 1) * dilation + 1; }
  // Where in the input a tap of the window at `place` lies.
  Index source(const Index& place, const Index& tap) const { return place * stride + tap * dilation - before; }
};

// One for each spatial axis.
using Window = std::vector<WindowAxis>;

// `x` is [N, C, spatial...]. With `round_up`, a last window may overhang the padding.
Window sliding_window(Call& call, const Value& x, const Sizes& kernel, bool round_up = false);

// For a transposed convolution, whose padding is cut from its output.
Window transposed_window(Call& call, const Value& x, const Sizes& kernel);

// One member of each axis, as in sizes(window, &WindowAxis::kernel).
template <class Number>
Sizes sizes(const Window& window, Number WindowAxis::* member) {
  Sizes values;
  for (const WindowAxis& axis : window) values.emplace_back(axis.*member);
  return values;
}

// [batch, spatial..., channels]
Sizes image_shape(const Size& batch, Sizes spatial, const Size& channels);

// These read the call's attributes, and are defined beside their operators. `convolution` gives channels last.
Sizes kernel_of(Call& call, const Value& weights);
Value convolution(Call& call, const Value& x, const Value& weights);
Value average_pooled(Call& call, const Value& x);

}  // namespace camber::onnx
