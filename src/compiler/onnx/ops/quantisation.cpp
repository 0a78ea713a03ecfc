#include "compiler/onnx/ops/quantisation.h"

#include <algorithm>
#include <cmath>

#include "compiler/ir/contractions.h"

namespace camber::onnx {
namespace {

using ir::kLargestExactSum;
using ir::kLargestFactor;

constexpr int kMaxViewDepth = 8;

// A twin that the quantiser left behind is found through any views that have been taken of it since.
std::optional<Value> float_twin(Call& call, const Value& x, int depth = 0) {
  const auto& twins = call.translation().float_twins;
  if (const auto found = twins.find(x.id); found != twins.end()) return found->second;
  const ir::Node& node = call.graph()[x.id];
  if (!node.is<ir::Map>() || node.result->op != Op::Load || depth == kMaxViewDepth) return std::nullopt;
  const std::optional<Value> source = float_twin(call, {x.graph, node.result->source}, depth + 1);
  if (!source) return std::nullopt;
  return filled(call.graph(), x.shape(), load(source->id, DType::F32, node.result->index));
}

// Float16 holds every centred 8-bit value, in half the space.
Value narrowed(Call& call, const Value& weights) {
  const std::optional<Tensor> known = call.known(weights);
  if (!known) return weights;
  std::vector<Half> halves;
  for (const double weight : known->to_doubles()) halves.emplace_back(weight);
  return ir::constant(call.graph(), Tensor::of(DType::F16, weights.shape(), std::move(halves)));
}

bool is_known_as(Call& call, const Value& x, double number) {
  const std::optional<Tensor> known = call.known(x);
  return known && std::ranges::count(known->to_doubles(), number) == x.size();
}

Value moved(Call& call, Op op, const Value& whole, const Value& distance) {
  return is_known_as(call, distance, 0) ? whole : each(op, whole, broadcast_to(distance, whole.shape()));
}

double level_count(const Quantisation& quantisation) {
  return std::exp2(quantisation.narrow != nullptr ? quantisation.narrow->bits : 8 * size_of(quantisation.stored));
}

double least_level(const Quantisation& quantisation) {
  return is_unsigned(quantisation.stored) ? 0 : -level_count(quantisation) / 2;
}

// The most that a sum can reach when no other factor exceeds 1.
double largest_gain(Call& call, const Value& weights, const std::vector<int>& summed_axes) {
  double gain = kLargestFactor;
  for (const int axis : summed_axes) gain *= static_cast<double>(weights.shape()[axis].bound());
  if (gain * kLargestFactor <= kLargestExactSum) return gain;
  const Value sums =
      reduce(each(weights, [](const Expr& w) { return unary(Op::Abs, w); }), Combine::Sum, summed_axes, false);
  const std::optional<Tensor> known = call.known(sums);
  return known && sums.size() > 0 ? std::ranges::max(known->to_doubles()) : gain;
}

}  // namespace

Value spread(const Value& parameter, const Value& x, int64_t along, int64_t block) {
  if (parameter.size() == 1 && block == 0) return reshape(parameter, {});
  const int axis = resolve_axis(along, x.rank());
  if (block == 0) {
    Sizes shape(x.rank() - axis, 1);
    shape[0] = x.shape()[axis];
    return reshape(parameter, shape);
  }
  if (block < 0) reject("the block size {} is out of range", block);
  block = std::clamp<int64_t>(x.shape()[axis], 1, block);
  Sizes shape = x.shape();
  shape[axis] = divide_up(shape[axis], block);
  require_shape(parameter, shape);
  return ir::map(*x.graph, x.shape(), parameter.dtype(), [&](Indices at) {
    at[axis] = at[axis] / block;
    return parameter.at(at);
  });
}

Quantisation read_quantisation(Call& call, size_t i, DType stored) {
  const Value scale = cast(require_float(call.input(i)), DType::F32);
  if (!call.has_input(i + 1)) return {scale, filled(call.graph(), scale.shape(), ir::literal(DType::F32, 0)), stored};
  const Value zero = call.input(i + 1);
  return {scale, float_twin(call, zero).value_or(cast(zero, DType::F32)), zero.dtype(),
          call.translation().narrow_type_of(zero)};
}

Value in_float32(Call& call, const Value& x) {
  if (!is_integer(x.dtype()) && call.translation().narrow_type_of(x) == nullptr) {
    reject("a quantised tensor cannot be {}", name_of(x.dtype()));
  }
  const std::optional<Value> twin = float_twin(call, x);
  return twin ? *twin : cast(x, DType::F32);
}

Value centred(Call& call, const Value& x, const Value& zero) { return moved(call, Op::Sub, in_float32(call, x), zero); }

Value dequantise(Call& call, const Value& x, const Quantisation& quantisation) {
  return each(Op::Mul, centred(call, x, quantisation.zero), broadcast_to(quantisation.scale, x.shape()));
}

Value quantise(Call& call, const Value& real, const Quantisation& quantisation, const Division& divide) {
  // NaN becomes the zero point, and left to itself would become the least level.
  const bool starts_at_zero = is_known_as(call, quantisation.zero, least_level(quantisation));
  const Value steps = each(cast(real, DType::F32), broadcast_to(quantisation.scale, real.shape()),
                           [&](const Expr& x, const Expr& scale) {
                             Expr quotient = divide(x, scale);
                             if (starts_at_zero) return quotient;
                             return select(binary(Op::Equal, quotient, quotient), quotient, ir::literal(DType::F32, 0));
                           });
  return round_steps(call, steps, quantisation);
}

Value round_steps(Call& call, const Value& steps, const Quantisation& quantisation) {
  const DType type = quantisation.stored;
  if (!is_integer(type) || size_of(type) > 2) reject("quantising to {} is not supported", name_of(type));
  const double least = least_level(quantisation);
  // Levels are counted from the least, so that kernels meet unsigned numbers alone. The cast saturates.
  const Value origin = each(quantisation.zero, [&](const Expr& zero) { return zero - least; });
  const Value unbounded = moved(call, Op::Add, each(steps, std::bind_front(unary, Op::Round)), origin);
  const Value level = each(unbounded, [&](const Expr& x) {
    return cast(quantisation.narrow != nullptr ? binary(Op::Min, x, level_count(quantisation) - 1) : x,
                size_of(type) == 1 ? DType::U8 : DType::U16);
  });
  Value stored = level;
  if (!is_unsigned(type)) {
    const Value whole = each(cast(level, DType::F32), [&](const Expr& x) { return x - -least; });
    stored = cast(whole, type);
    call.translation().float_twins[stored.id] = whole;
  }
  return quantisation.narrow != nullptr ? call.translation().with_type(stored, quantisation.narrow) : stored;
}

// The ratio is worked out once, in float32, so that the interpreter rounds as kernels do.
Value requantise(Call& call, const Value& sums, const Value& scale, const Quantisation& result) {
  Value ratio = each(Op::Div, scale, result.scale);
  if (std::optional<Tensor> known = call.known(ratio)) ratio = ir::constant(call.graph(), *std::move(known));
  return round_steps(call, each(Op::Mul, cast(sums, DType::F32), ratio), result);
}

Quantisation dynamic_quantisation(const Value& x) {
  const auto extreme = [&](Combine kind) {
    return each(reduce(require_float(x), kind, axes_between(0, x.rank()), false),
                [&](const Expr& value) { return binary(combiner_of(kind), value, 0); });
  };
  const Value least = extreme(Combine::Min);
  const Value scale = each(least, extreme(Combine::Max), [](const Expr& low, const Expr& high) {
    return select(low < high, (high - low) / 255, ir::literal(low->dtype, 1));
  });
  const Value zero = each(least, scale, [](const Expr& low, const Expr& step) {
    return cast(unary(Op::Round, (0 - low) / step), DType::U8);
  });
  return {scale, cast(zero, DType::F32)};
}

std::function<Value(const Value&)> dynamic_product(Call& call, const Value& weights, const Quantisation& quantisation) {
  if (size_of(weights.dtype()) != 1) reject("integer products take 8 bits, not {}", name_of(weights.dtype()));
  const Value right = narrowed(call, centred(call, weights, quantisation.zero));
  return [&call, right, scale = quantisation.scale](const Value& x) {
    const Quantisation own = dynamic_quantisation(x);
    const Value sums = matmul(centred(call, quantise(call, x, own), own.zero), right);
    return each(Op::Mul, sums, each(Op::Mul, own.scale, scale));
  };
}

std::optional<Value> try_exact_product(Call& call, const Value& x, const Value& weights,
                                       const std::vector<int>& summed_axes, const Product& product) {
  const double gain = largest_gain(call, weights, summed_axes);
  if (2 * gain > kLargestExactSum) return std::nullopt;
  const bool is_wide = gain * kLargestFactor > kLargestExactSum;
  const Value narrow = narrowed(call, weights);
  ir::Graph& graph = call.graph();
  const ir::NodeId first = graph.size();
  const Value sums = product(x, narrow);
  // All that follows the contraction is a view of it, and takes its type.
  bool follows = false;
  for (ir::NodeId id = first; id < graph.size(); ++id) {
    ir::Node& node = graph[id];
    if (is_contraction(node)) node.arithmetic = ir::kInt16Arithmetic;
    follows |= is_contraction(node);
    if (!follows || !is_wide) continue;
    ensure(is_contraction(node) || node.result->op == Op::Load, "a product ends in views");
    node.dtype = DType::I32;
    node.result =
        is_contraction(node) ? ir::accumulator(DType::I32) : load(node.result->source, DType::I32, node.result->index);
  }
  return sums;
}

Value exact_product(Call& call, const Value& x, const Value& weights, const std::vector<int>& summed_axes,
                    const Product& product) {
  const std::optional<Value> sums = try_exact_product(call, x, weights, summed_axes, product);
  if (!sums) reject("its sums have too many terms to be exact");
  return *sums;
}

}  // namespace camber::onnx
