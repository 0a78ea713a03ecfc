// Spectra. ONNX gives a complex tensor a last axis of 2, and a real one a last axis of 1.
#include <cmath>

#include "compiler/onnx/limits.h"
#include "compiler/onnx/ops/fourier.h"

namespace camber::onnx {
namespace {

void require_signal(const Value& x) {
  require_rank(require_float(x), 2);
  if (x.shape().back() != 1 && x.shape().back() != 2) {
    reject("a signal's last axis must have 1 or 2 elements, but its shape is {}", to_string(x.shape()));
  }
}

int64_t checked_length(int64_t length) {
  if (length < 1 || length > kMaxKnownElements) {
    reject("a transform's length must be from 1 to {}, not {}", kMaxKnownElements, length);
  }
  return length;
}

// From [axes..., length, parts] to [axes..., bins, parts].
Value transformed(const Value& x, const Fourier& wanted) {
  const int axis = x.rank() - 2;
  const Value rows = reshape(x, {size_between(x, 0, axis), x.shape()[axis], x.shape().back()});
  Sizes shape = x.shape();
  shape[axis] = wanted.bins;
  shape.back() = wanted.parts;
  return reshape(transpose(fourier_transform(transpose(rows, {0, 2, 1}), wanted), {0, 2, 1}), shape);
}

// Cut, or filled up with zeros, along the axis before the last.
Value with_length(const Value& x, int64_t length) {
  Sizes shape = x.shape();
  shape[x.rank() - 2] = length;
  return ir::map(*x.graph, shape, x.dtype(),
                 [&](const Indices& at) { return element_or(x, at, ir::literal(x.dtype(), 0)); });
}

// A spectrum whose inverse has the real signal as its real part: a bin counts twice if it also stands for its mirror.
Value unfolded(const Value& half, int64_t length) {
  const Value bins = with_length(half, length / 2 + 1);
  const Value weighted = ir::map(*half.graph, bins.shape(), bins.dtype(), [&](const Indices& at) {
    return select(in_range(at[at.size() - 2] - 1, (length - 1) / 2), bins.at(at) * 2, bins.at(at));
  });
  return with_length(weighted, length);
}

Results dft(Call& call) {
  const Value input = call.input(0);
  require_signal(input);
  const int last = input.rank() - 2;
  const int64_t given = call.opset() < 20 ? call.integer("axis", 1) : call.has_input(2) ? call.known_integer(2) : -2;
  const int axis = resolve_axis(given, input.rank());
  if (axis > last) reject("the last axis holds the parts of a number, and cannot be transformed");
  const bool is_inverse = call.flag("inverse");
  const bool is_one_sided = call.flag("onesided");
  const bool gives_reals = is_inverse && is_one_sided;
  const int64_t extent = input.shape()[axis];
  const int64_t whole = gives_reals ? 2 * (extent - 1) : extent;
  const int64_t length = checked_length(call.has_input(1) ? call.known_integer(1) : whole);

  const Value x = (gives_reals ? unfolded : with_length)(moved_axis(input, axis, last), length);
  if (!is_inverse) return moved_axis(transformed(x, {-1, is_one_sided ? length / 2 + 1 : length}), last, axis);
  const Value sums = transformed(x, {1, length, gives_reals ? 1 : 2});
  return moved_axis(each(sums, [&](const Expr& sum) { return sum / static_cast<double>(length); }), last, axis);
}

Results stft(Call& call) {
  Value x = call.input(0);
  if (x.rank() == 2) x = reshape(x, {x.shape()[0], x.shape()[1], 1});  // as PyTorch exports it
  require_signal(x);
  if (x.rank() != 3) reject("expected a batch of signals, found the shape {}", to_string(x.shape()));
  const Size samples = x.shape()[1];
  const int64_t step = call.known_integer(1);
  const std::optional<Value> window = call.optional_input(2);
  const int64_t length =
      checked_length(call.has_input(3) ? call.known_integer(3) : int64_t{window ? window->size() : samples});
  if (window) require_shape(*window, {length});
  if (step < 1 ||
      !demand_at_most(call.graph(), length, samples, "a frame and its signal must be in rising order of length"))
    reject("{} samples have no frames of {} that lie {} apart", samples, length, step);

  const Sizes shape = {x.shape()[0], larger(samples - length, 0) / step + 1, length, x.shape()[2]};
  const Value frames = ir::map(call.graph(), shape, x.dtype(), [&](const Indices& at) {
    const Expr sample = x.at({at[0], at[1] * std::min(step, samples.bound()) + at[2], at[3]});
    return window ? sample * window->at({at[2]}) : sample;
  });
  return transformed(frames, {-1, call.flag("onesided", true) ? length / 2 + 1 : length});
}

double known_real(Call& call, size_t i) {
  const std::vector<double> values = call.known_input(i).to_doubles();
  if (values.size() != 1) reject("input {} must be a single number", i);
  return values.front();
}

// Triangles that rise from one of these bins to the next, and fall to the one after.
Results mel_weight_matrix(Call& call) {
  const int64_t bands = call.known_integer(0);
  if (bands < 1 || bands > kMaxKnownElements) reject("there cannot be {} bands", bands);
  const int64_t length = checked_length(call.known_integer(1));
  const int64_t bins = length / 2 + 1;
  const auto rate = static_cast<double>(call.known_integer(2));
  const auto mels = [](double hertz) { return 2595 * std::log10(1 + hertz / 700); };
  const double lowest = mels(known_real(call, 3));
  const double step = (mels(known_real(call, 4)) - lowest) / static_cast<double>(bands + 2);
  std::vector<float> corners;
  for (int64_t i = 0; i < bands + 2; ++i) {
    const double hertz = 700 * (std::pow(10, (lowest + step * static_cast<double>(i)) / 2595) - 1);
    const double bin = std::floor(static_cast<double>(length + 1) * hertz / rate);
    if (!(bin >= 0 && bin <= static_cast<double>(bins))) reject("{} Hz lies outside the spectrum", hertz);
    corners.push_back(static_cast<float>(bin));
  }
  const Value table = ir::constant(call.graph(), Tensor::of(DType::F32, {bands + 2}, std::move(corners)));
  const Value weights = ir::map(call.graph(), {bins, bands}, DType::F32, [&](const Indices& at) {
    const Expr bin = cast(position(at[0]), DType::F32);
    const Expr peak = table.at({at[1] + 1});
    const Expr foot = select(bin < peak, table.at({at[1]}), table.at({at[1] + 2}));
    const Expr width = binary(Op::Max, unary(Op::Abs, peak - foot), 1);
    return binary(Op::Max, (width - unary(Op::Abs, bin - peak)) / width, 0);
  });
  return cast(weights, element_type(call.integer("output_datatype", 1)));
}

}  // namespace

Operators signal_operators() { return {{"DFT", dft}, {"MelWeightMatrix", mel_weight_matrix}, {"STFT", stft}}; }

}  // namespace camber::onnx
