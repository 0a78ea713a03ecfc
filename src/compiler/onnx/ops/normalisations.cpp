// Normalisations. Variances come from centred values, so that a large mean costs no precision.
#include "compiler/onnx/limits.h"
#include "compiler/onnx/ops/quantisation.h"

namespace camber::onnx {
namespace {

Value inverse_root(const Value& x, double epsilon) {
  return each(x, [&](const Expr& element) { return 1 / unary(Op::Sqrt, element + epsilon); });
}

double epsilon_of(Call& call) {
  call.ignore({"stash_type"});  // the arithmetic is never narrower than float32
  return call.real("epsilon", 1e-5);
}

struct Standardised {
  Value values;
  Value mean;
  Value inverse_deviation;
};

Standardised standardise(const Value& x, const std::vector<int>& axes, double epsilon) {
  const Value average = mean(require_float(x), axes);
  const Value centred = each(Op::Sub, x, average);
  const Value inverse_deviation = inverse_root(mean(each(centred, square), axes), epsilon);
  return {each(Op::Mul, centred, inverse_deviation), average, inverse_deviation};
}

// Input `i`, which has a value for each position along axis 1 of `x`, shaped to broadcast against `x`.
Value per_channel(Call& call, size_t i, const Value& x) {
  require_rank(x, 2);
  Sizes shape(x.rank() - 1, 1);
  shape[0] = x.shape()[1];
  return reshape(cast(call.input(i), x.dtype()), shape);
}

Value scale_and_shift_channels(Call& call, const Value& x) {
  const Value scaled = each(Op::Mul, x, per_channel(call, 1, x));
  return each(Op::Add, scaled, per_channel(call, 2, x));
}

Results batch_normalisation(Call& call) {
  call.ignore({"momentum"});
  if (call.flag("training_mode")) reject("training is not supported");
  if (!call.flag("spatial", true)) reject("spatial=0 is not supported");
  const Value x = require_float(call.input(0));
  const Value inverse_deviation = inverse_root(per_channel(call, 4, x), epsilon_of(call));
  const Value scale = each(Op::Mul, per_channel(call, 1, x), inverse_deviation);
  const Value scaled_mean = each(Op::Mul, per_channel(call, 3, x), scale);
  const Value shift = each(Op::Sub, per_channel(call, 2, x), scaled_mean);
  return each(Op::Add, each(Op::Mul, x, scale), shift);
}

Results instance_normalisation(Call& call) {
  const Value x = call.input(0);
  return scale_and_shift_channels(call, standardise(x, axes_between(2, x.rank()), epsilon_of(call)).values);
}

// The scale and shift were per group until opset 21, and have been per channel since.
Results group_normalisation(Call& call) {
  const Value x = call.input(0);
  require_rank(x, 2);
  const int64_t groups = call.integer("num_groups");
  if (groups < 1 || x.shape()[1] % groups != 0)
    reject("{} channels do not divide into {} groups", x.shape()[1], groups);
  Sizes shape = x.shape();
  shape[1] = shape[1] / groups;
  shape.insert(shape.begin() + 1, groups);
  const Value grouped = standardise(reshape(x, shape), axes_between(2, x.rank() + 1), epsilon_of(call)).values;
  if (call.opset() < 21) return reshape(scale_and_shift_channels(call, grouped), x.shape());
  return scale_and_shift_channels(call, reshape(grouped, x.shape()));
}

std::vector<int> trailing_axes(Call& call, const Value& x) {
  return axes_between(resolve_axis(call.integer("axis", -1), x.rank()), x.rank());
}

Value plus_input(Call& call, const Value& x, size_t i) {
  return call.has_input(i) ? each(Op::Add, x, broadcast_to(call.input(i), x.shape())) : x;
}

Results layer_normalisation(Call& call) {
  const Value x = call.input(0);
  const auto [values, average, inverse_deviation] = standardise(x, trailing_axes(call, x), epsilon_of(call));
  const Value y = plus_input(call, each(Op::Mul, values, broadcast_to(call.input(1), x.shape())), 2);
  return std::vector{y, cast(average, DType::F32), cast(inverse_deviation, DType::F32)};
}

Value divided_by_rms(const Value& x, const std::vector<int>& axes, double epsilon) {
  return each(Op::Mul, x, inverse_root(mean(each(require_float(x), square), axes), epsilon));
}

Results rms_normalisation(Call& call) {
  const Value x = call.input(0);
  const Value values = divided_by_rms(x, trailing_axes(call, x), epsilon_of(call));
  const Value scale = broadcast_to(call.input(1), x.shape());
  return each(Op::Mul, cast(values, scale.dtype()), scale);
}

// Adds a residual and a bias, and normalises the last axis. The sum is output 3; the two before it serve training.
template <bool centres>
Results skip_normalisation(Call& call) {
  const Value x = call.input(0);
  require_rank(x, 1);
  const Value sum = plus_input(call, each(Op::Add, x, broadcast_to(call.input(1), x.shape())), centres ? 4 : 3);
  const double epsilon = call.real("epsilon", 1e-12);
  const std::vector axes = {x.rank() - 1};
  const Value values = centres ? standardise(sum, axes, epsilon).values : divided_by_rms(sum, axes, epsilon);
  const Value y = each(Op::Mul, values, broadcast_to(call.input(2), x.shape()));
  return std::vector<Value>{centres ? plus_input(call, y, 3) : y, {}, {}, sum};
}

// The sum of a word's, a position's and a segment's embeddings, normalised; and the length of each mask.
// In the quantised form, inputs 2 to 6 have their scales from 8 on, and their zero points from 13 on.
template <bool IsQuantised>
Results embed_and_normalise(Call& call) {
  call.ignore({"mask_index_type"});
  const auto real = [&](size_t i, const Value& stored) {
    if (!IsQuantised) return stored;
    const auto parameter = [&](size_t place) { return reshape(cast(call.input(place), DType::F32), {}); };
    return dequantise(call, stored, {parameter(i + 6), parameter(i + 11)});
  };
  const Value words = call.input(0);
  if (words.rank() != 2) reject("expected a matrix of words, found the shape {}", to_string(words.shape()));
  const auto embedded = [&](size_t table, const Value& indices) {
    return real(table, gather_axis(call, call.input(table), indices, resolve_axis(-2, call.input(table).rank())));
  };
  const Value places = !IsQuantised && call.has_input(8) ? call.input(8)
                                                         : ir::map(call.graph(), {words.shape()[1]}, DType::I64,
                                                                   [](const Indices& at) { return position(at[0]); });
  Value sum = embedded(2, words);
  sum = each(Op::Add, sum, embedded(3, places));
  if (call.has_input(1)) sum = each(Op::Add, sum, embedded(4, call.input(1)));
  const Value values = standardise(sum, {sum.rank() - 1}, call.real("epsilon", 1e-12)).values;
  Value y = each(Op::Mul, values, real(5, call.input(5)));
  if (call.has_input(6)) y = each(Op::Add, y, broadcast_to(real(6, call.input(6)), y.shape()));
  const Value mask = call.has_input(7) ? call.input(7) : filled(call.graph(), {}, ir::literal(DType::I32, 0));
  const Value ones = each(broadcast_to(mask, words.shape()),
                          [](const Expr& flag) { return cast(binary(Op::Equal, flag, 1), DType::I32); });
  return std::vector{y, reduce(ones, Combine::Sum, {1}, false), sum};
}

Results mean_variance_normalisation(Call& call) {
  const Value x = require_float(call.input(0));
  const std::vector<int> axes = resolve_axes(call.integers("axes", Integers{0, 2, 3}), x.rank());
  const double epsilon = call.real("epsilon", 1e-9);
  const Value centred = each(Op::Sub, x, mean(x, axes));
  return each(centred, mean(each(centred, square), axes),
              [&](const Expr& value, const Expr& variance) { return value / (unary(Op::Sqrt, variance) + epsilon); });
}

Results lp_normalisation(Call& call) {
  const Value x = require_float(call.input(0));
  const int axis = resolve_axis(call.integer("axis", -1), x.rank());
  const int64_t p = call.integer("p", 2);
  if (p != 1 && p != 2) reject("p must be 1 or 2, not {}", p);
  const Value powers = each(x, [&](const Expr& value) { return p == 1 ? unary(Op::Abs, value) : square(value); });
  return each(x, reduce(powers, Combine::Sum, {axis}, true), [&](const Expr& value, const Expr& sum) {
    return select(sum <= 0, ir::literal(x.dtype(), 0), value / (p == 1 ? sum : unary(Op::Sqrt, sum)));
  });
}

Results local_response_normalisation(Call& call) {
  const Value x = require_float(call.input(0));
  require_rank(x, 2);
  const int64_t size = call.integer("size");
  if (size < 1 || size > kMaxWindowValue) reject("the size {} is out of range", size);
  const double weight = call.real("alpha", 1e-4) / static_cast<double>(size);
  const double beta = call.real("beta", 0.75);
  const double bias = call.real("bias", 1);
  const Value squares = each(x, square);
  const Value sums =
      reduce(call.graph(), Combine::Sum, x.shape(), {size}, x.dtype(), [&](Indices at, const Indices& tap) {
        at[1] = at[1] + tap[0] - (size - 1) / 2;
        return element_or(squares, at, ir::literal(x.dtype(), 0));
      });
  return each(x, sums,
              [&](const Expr& value, const Expr& sum) { return value / binary(Op::Pow, sum * weight + bias, beta); });
}

}  // namespace

Operators normalisation_operators() {
  return {
      {"BatchNormalization", batch_normalisation},
      {"GroupNormalization", group_normalisation},
      {"InstanceNormalization", instance_normalisation},
      {"LRN", local_response_normalisation},
      {"LayerNormalization", layer_normalisation},
      {"LpNormalization", lp_normalisation},
      {"MeanVarianceNormalization", mean_variance_normalisation},
      {"RMSNormalization", rms_normalisation},
      {"SimplifiedLayerNormalization", rms_normalisation},  // ONNX Runtime's, though in the default domain
      {"EmbedLayerNormalization", embed_and_normalise<false>, kMicrosoft},
      {"QEmbedLayerNormalization", embed_and_normalise<true>, kMicrosoft},
      {"SkipLayerNormalization", skip_normalisation<true>, kMicrosoft},
      {"SkipSimplifiedLayerNormalization", skip_normalisation<false>, kMicrosoft},
  };
}

}  // namespace camber::onnx
