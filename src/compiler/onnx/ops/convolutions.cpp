// Convolutions of any rank, forward and transposed, all on the two-dimensional channels-last primitive.
#include "compiler/onnx/ops/dequantised.h"
#include "compiler/onnx/ops/window.h"

namespace camber::onnx {
namespace {

Value convolve(const Value& x, const Value& weights, const Window& window, int64_t groups);

// Removes the first spatial axis: its output positions join the batch, and its taps join the channels.
Value convolve_by_planes(const Value& x, const Value& weights, const Window& window, int64_t groups) {
  const WindowAxis& depth = window.front();
  const Window rest(window.begin() + 1, window.end());
  const Sizes shape = image_shape(x.shape().front() * depth.output, sizes(rest, &WindowAxis::input),
                                  checked_multiply(x.shape().back(), depth.kernel));
  const Value planes = ir::map(*x.graph, shape, x.dtype(), [&](Indices at) {
    at.insert(at.begin() + 1, depth.source(at.front() % depth.output, at.back() % depth.kernel));
    at.front() = at.front() / depth.output;
    at.back() = at.back() / depth.kernel;
    return element_or(x, at, ir::literal(x.dtype(), 0));
  });
  Sizes merged = weights.shape();
  merged[1] = merged[1] * depth.kernel;
  merged.erase(merged.begin() + 2);
  return convolve(planes, reshape(weights, merged), rest, groups);
}

// The primitive's padding is a constant, so any other is added to the image first.
Value with_constant_padding(const Value& image, int axis, WindowAxis& window) {
  if (window.before.is_constant()) return image;
  const Size before = std::exchange(window.before, 0);
  Sizes shape = image.shape();
  shape[axis] = shape[axis] + before;
  return ir::map(*image.graph, shape, image.dtype(), [&](Indices at) {
    at[axis] = at[axis] - before;
    return element_or(image, at, ir::literal(image.dtype(), 0));
  });
}

Value convolve_in_two_axes(const Value& x, const Value& weights, WindowAxis rows, WindowAxis columns, int64_t groups) {
  Value image = reshape(x, {x.shape().front(), rows.input, columns.input, x.shape().back()});
  image = with_constant_padding(with_constant_padding(image, 1, rows), 2, columns);
  const ir::Convolution geometry = {
      {rows.stride, columns.stride}, {rows.dilation, columns.dilation}, {rows.before, columns.before}, groups};
  const Value kernel = reshape(weights, {weights.shape()[0], weights.shape()[1], rows.kernel, columns.kernel});
  return ir::convolve(image, kernel, geometry, {rows.output, columns.output});
}

// `x` is [N, spatial..., C], and so is the result; `weights` is [O, C / groups, kernel...].
Value convolve(const Value& x, const Value& weights, const Window& window, int64_t groups) {
  const Value y = window.size() > 2 ? convolve_by_planes(x, weights, window, groups)
                                    : convolve_in_two_axes(x, weights, window.size() == 2 ? window[0] : WindowAxis(),
                                                           window.back(), groups);
  return reshape(y, image_shape(x.shape().front(), sizes(window, &WindowAxis::output), weights.shape()[0]));
}

// `y` is channels-last, and the result channels-first.
Value with_bias(Call& call, const Value& y) {
  const std::optional<Value> bias = call.optional_input(2);
  const Value sum =
      bias ? layer_sum(call, y, *bias, [&](const Value& b) { return reshape(b, {y.shape().back()}); }) : y;
  const Scaled* const scaled = as_scaled(call, sum, Scaled::Kind::Sums);
  if (scaled == nullptr) return channels_first(sum);
  Sizes scale_shape(y.rank() - 1, 1);
  scale_shape[0] = scaled->scale.size();
  return real_of(call, {channels_first(scaled->whole), reshape(scaled->scale, scale_shape), scaled->kind});
}

Results conv(Call& call) {
  const Value x = call.input(0);
  const auto product = [&](const Value& image, const Value& weights) { return convolution(call, image, weights); };
  return with_bias(call, layer_product(call, x, call.input(1), 0, product));
}

Results fused_conv(Call& call) {
  const Value y = conv(call).values[0];
  return fused_activation(call, call.has_input(3) ? each(Op::Add, y, call.input(3)) : y);
}

// Depthwise over time, with the last inputs carried from one call to the next.
Results causal_conv(Call& call) {
  const Value x = call.input(0);
  const Value weights = call.input(1);
  if (x.rank() != 3 || weights.rank() != 3) reject("expected three axes, found the shape {}", to_string(x.shape()));
  const Size length = x.shape()[2];
  const Sizes memory = {x.shape()[0], x.shape()[1], weights.shape()[2] - 1};
  const Value past = call.has_input(3) ? call.input(3) : filled(call.graph(), memory, ir::literal(x.dtype(), 0));
  require_shape(past, memory);
  const Value all = ir::concat({past, x}, 2);
  const Window window = {{.input = all.shape()[2], .kernel = weights.shape()[2], .output = length}};
  Value y = with_bias(call, convolve(channels_last(all), weights, window, x.shape()[1]));
  if (call.choice("activation", {"none", "silu", "swish"}) != "none") {
    y = each(y, [](const Expr& value) { return value * unary(Op::Sigmoid, value); });
  }
  return std::vector{y, slice(all, 2, length, memory[2])};
}

// Along an axis of stride s, the outputs s * m + r of one phase r are an ordinary convolution over m with every s-th
// tap, reversed. So a transposed convolution is one convolution with an output channel for each phase, followed by a
// view that interleaves them; no zeros are inserted into the input.
class Phases {
 public:
  Phases(Window window, const Value& weights, int64_t groups)
      : window_(std::move(window)), weights_(weights), channels_(sizes(window_, &WindowAxis::stride)) {
    channels_ = image_shape(groups, channels_, weights.shape()[1]);
    for (const WindowAxis& axis : window_) {
      const int64_t taps = divide_up(axis.span(), axis.stride);
      const Size steps = divide_up(axis.before + axis.output, axis.stride);
      forward_.push_back({.input = axis.input, .kernel = taps, .before = taps - 1, .output = steps});
    }
  }

  Value apply(const Value& x) const { return interleave(convolve(x, forward_weights(), forward_, channels_.front())); }

 private:
  Value forward_weights() const {
    const int64_t inputs = weights_.shape()[0] / channels_.front();
    Sizes shape = sizes(forward_, &WindowAxis::kernel);
    shape.insert(shape.begin(), {channels_.count(), inputs});
    const Expr zero = ir::literal(weights_.dtype(), 0);
    return ir::map(*weights_.graph, shape, weights_.dtype(), [&](const Indices& at) {
      const Indices channel = unflatten(at[0], channels_);
      Indices source = {channel.front() * inputs + at[1], channel.back()};
      Expr on_a_tap = ir::literal(DType::Bool, 1);
      for (size_t i = 0; i < window_.size(); ++i) {
        const Index offset = (Index(forward_[i].kernel - 1) - at[i + 2]) * window_[i].stride + channel[i + 1];
        source.push_back(offset / window_[i].dilation);
        on_a_tap = binary(Op::And, on_a_tap, in_range(offset % window_[i].dilation, 1));
      }
      return select(on_a_tap, element_or(weights_, source, zero), zero);
    });
  }

  Value interleave(const Value& phases) const {
    const int64_t per_group = channels_.back();
    const Sizes shape =
        image_shape(phases.shape()[0], sizes(window_, &WindowAxis::output), channels_.front() * per_group);
    return ir::map(*phases.graph, shape, phases.dtype(), [&](Indices at) {
      Indices channel = {at.back() / per_group};
      for (size_t i = 0; i < window_.size(); ++i) {
        const Index uncropped = at[i + 1] + window_[i].before;
        channel.push_back(uncropped % window_[i].stride);
        at[i + 1] = uncropped / window_[i].stride;
      }
      channel.push_back(at.back() % per_group);
      at.back() = flatten(channel, channels_);
      return phases.at(at);
    });
  }

  Window window_;
  Window forward_;
  Value weights_;   // [C, O / groups, kernel...]
  Sizes channels_;  // of the forward convolution's output: [groups, phases..., O / groups]
};

Results conv_transpose(Call& call) {
  const Value x = call.input(0);
  const Value weights = call.input(1);
  const Window window = transposed_window(call, x, kernel_of(call, weights));
  const int64_t groups = call.integer("group", 1);
  const int64_t channels = x.shape()[1];
  if (groups < 1 || groups > channels || channels % groups != 0 || weights.shape()[0] != channels) {
    reject("weights of shape {} do not fit {} input channels in {} group(s)", to_string(weights.shape()), channels,
           groups);
  }
  return with_bias(call, Phases(window, weights, groups).apply(channels_last(x)));
}

}  // namespace

Sizes kernel_of(Call& call, const Value& weights) {
  require_rank(weights, 3);
  const Sizes kernel(weights.shape().begin() + 2, weights.shape().end());
  const Integers stated = call.integers("kernel_shape", kernel);
  if (stated != kernel)
    reject("kernel_shape {} does not match weights of shape {}", to_string(stated), to_string(weights.shape()));
  return kernel;
}

Value convolution(Call& call, const Value& x, const Value& weights) {
  const Window window = sliding_window(call, x, kernel_of(call, weights));
  return convolve(channels_last(x), weights, window, call.integer("group", 1));
}

Operators convolution_operators() {
  return {{"CausalConvWithState", causal_conv},
          {"Conv", conv},
          {"ConvTranspose", conv_transpose},
          {"FusedConv", fused_conv, kMicrosoft}};
}

}  // namespace camber::onnx
