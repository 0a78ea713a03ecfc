#include "compiler/onnx/ops/window.h"

#include <algorithm>

#include "compiler/onnx/limits.h"

namespace camber::onnx {
namespace {

Integers checked(std::string_view name, Integers values, size_t count, int64_t least) {
  if (values.size() != count) reject("{} {} should have {} values", name, to_string(values), count);
  for (const int64_t value : values) {
    if (value < least || value > kMaxWindowValue) {
      reject("{} {} must lie between {} and {}", name, to_string(values), least, kMaxWindowValue);
    }
  }
  return values;
}

// An absent or empty list means the least value for every axis.
Integers per_axis(Call& call, std::string_view name, size_t count, int64_t least) {
  const Integers given = call.integers(name, Integers());
  return given.empty() ? Integers(count, least) : checked(name, given, count, least);
}

std::string_view auto_pad(Call& call) {
  const std::string_view mode = call.choice("auto_pad", {"NOTSET", "VALID", "SAME_UPPER", "SAME_LOWER", ""});
  return mode.empty() ? "NOTSET" : mode;
}

// Everything but the output sizes and automatic padding.
Window read_window(Call& call, const Value& x, const Sizes& kernel) {
  require_rank(x, 3);
  const size_t count = x.rank() - 2;
  checked("the kernel", kernel, count, 1);
  const Integers strides = per_axis(call, "strides", count, 1);
  const Integers dilations = per_axis(call, "dilations", count, 1);
  const Integers pads = per_axis(call, "pads", 2 * count, 0);
  if (auto_pad(call) == "VALID" && pads != Integers(2 * count)) reject("pads cannot be given with auto_pad VALID");
  Window window;
  for (size_t i = 0; i < count; ++i) {
    window.push_back({x.shape()[i + 2], kernel[i], strides[i], dilations[i], pads[i], pads[i + count]});
  }
  return window;
}

void share_padding(WindowAxis& axis, Size total, std::string_view mode) {
  total = larger(total, 0);
  axis.before = mode == "SAME_UPPER" ? total / 2 : total - total / 2;
  axis.after = total - axis.before;
}

Size count_windows(ir::Graph& graph, const WindowAxis& axis, bool round_up) {
  const Size padded = axis.before + axis.input + axis.after;
  const int64_t needed = axis.span() - (round_up ? axis.stride - 1 : 0);
  if (!demand_at_most(graph, needed, padded, "a window and its padded axis must be in rising order of length"))
    reject("a window of {} does not fit an axis of {}, padding included", axis.span(), padded);
  const Size last = larger(padded - needed, 0) / axis.stride;
  // No last window starts in the padding.
  return round_up ? larger(smaller(last + 1, divide_up(axis.before + axis.input, axis.stride)), last) : last + 1;
}

}  // namespace

Window sliding_window(Call& call, const Value& x, const Sizes& kernel, bool round_up) {
  Window window = read_window(call, x, kernel);
  const std::string_view mode = auto_pad(call);
  for (WindowAxis& axis : window) {
    if (mode.starts_with("SAME")) {
      axis.output = divide_up(axis.input, axis.stride);
      share_padding(axis, (axis.output - 1) * axis.stride + axis.span() - axis.input, mode);
    } else {
      axis.output = count_windows(call.graph(), axis, round_up && mode == "NOTSET");
    }
  }
  return window;
}

Window transposed_window(Call& call, const Value& x, const Sizes& kernel) {
  Window window = read_window(call, x, kernel);
  const std::string_view mode = auto_pad(call);
  const Integers extra = per_axis(call, "output_padding", window.size(), 0);
  Integers asked = call.integers("output_shape", Integers());
  if (std::ssize(asked) == x.rank()) asked.erase(asked.begin(), asked.begin() + 2);
  if (!asked.empty()) checked("output_shape", asked, window.size(), 1);
  for (size_t i = 0; i < window.size(); ++i) {
    WindowAxis& axis = window[i];
    const Size whole = (axis.input - 1) * axis.stride + axis.span() + extra[i];
    if (!asked.empty() || mode.starts_with("SAME")) {
      axis.output = asked.empty() ? axis.input * axis.stride : Size(asked[i]);
      share_padding(axis, whole - axis.output, mode);
    } else {
      axis.output = whole - axis.before - axis.after;
      if (axis.output.bound() < 1) reject("the pads leave nothing of an axis of {}", whole);
      axis.output = at_least(call.graph(), axis.output, 1, "what the pads leave of an axis");
    }
  }
  return window;
}

Sizes image_shape(const Size& batch, Sizes spatial, const Size& channels) {
  spatial.insert(spatial.begin(), batch);
  spatial.push_back(channels);
  return spatial;
}

}  // namespace camber::onnx
