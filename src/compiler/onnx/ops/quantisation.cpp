#include "compiler/onnx/ops/quantisation.h"

#include <algorithm>
#include <cmath>

#include "compiler/ir/contractions.h"

namespace camber::onnx {
namespace {

constexpr double kLargestExactSum = 1 << 24;
constexpr double kLargestCentred = 255;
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

// The most that a sum can reach when no other factor exceeds 1.
double largest_gain(Call& call, const Value& weights, const std::vector<int>& summed_axes) {
  double gain = kLargestCentred;
  for (const int axis : summed_axes) gain *= static_cast<double>(weights.shape()[axis].bound());
  if (gain * kLargestCentred <= kLargestExactSum) return gain;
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

Value centred(Call& call, const Value& x, const Value& zero) {
  const Value whole = in_float32(call, x);
  const std::optional<Tensor> known = call.known(zero);
  if (known && std::ranges::count(known->to_doubles(), 0.0) == zero.size()) return whole;
  return each(Op::Sub, whole, broadcast_to(zero, x.shape()));
}

Value dequantise(Call& call, const Value& x, const Quantisation& quantisation) {
  return each(Op::Mul, centred(call, x, quantisation.zero), broadcast_to(quantisation.scale, x.shape()));
}

Value quantise(Call& call, const Value& real, const Quantisation& quantisation, const Division& divide) {
  const Value steps = each(cast(real, DType::F32), broadcast_to(quantisation.scale, real.shape()),
                           [&](const Expr& x, const Expr& scale) {
                             const Expr quotient = divide(x, scale);
                             return select(binary(Op::Equal, quotient, quotient), quotient, ir::literal(DType::F32, 0));
                           });
  return round_steps(call, steps, quantisation);
}

Value round_steps(Call& call, const Value& steps, const Quantisation& quantisation) {
  const DType type = quantisation.stored;
  if (!is_integer(type) || size_of(type) > 2) reject("quantising to {} is not supported", name_of(type));
  const double levels = std::exp2(quantisation.narrow != nullptr ? quantisation.narrow->bits : 8 * size_of(type));
  const double least = is_unsigned(type) ? 0 : -levels / 2;
  const Value whole = each(steps, broadcast_to(quantisation.zero, steps.shape()), [&](const Expr& x, const Expr& zero) {
    return clipped(unary(Op::Round, x) + zero, least, least + levels - 1);
  });
  const Value stored = cast(whole, type);
  call.translation().float_twins[stored.id] = whole;
  return quantisation.narrow != nullptr ? call.translation().with_type(stored, quantisation.narrow) : stored;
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
  return {scale, each(least, scale, [](const Expr& low, const Expr& step) {
            return unary(Op::Round, clipped((0 - low) / step, 0, 255));
          })};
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

// Where the sums could round, `x` is cut into digits that are small enough, and their products are joined in int32.
Value exact_product(Call& call, const Value& x, const Value& weights, const std::vector<int>& summed_axes,
                    const std::function<Value(const Value&, const Value&)>& product) {
  const double gain = largest_gain(call, weights, summed_axes);
  const Value narrow = narrowed(call, weights);
  const auto exactly = [&](const Value& factor) {
    const ir::NodeId first = call.graph().size();
    const Value sums = product(factor, narrow);
    for (ir::NodeId id = first; id < call.graph().size(); ++id) {
      if (is_contraction(call.graph()[id])) call.graph()[id].arithmetic = ir::kInt16Arithmetic;
    }
    return sums;
  };
  if (gain * kLargestCentred <= kLargestExactSum) return exactly(x);
  double base = 16;
  while (base >= 2 && gain * base > kLargestExactSum) base /= 2;
  if (base < 2) reject("its sums have too many terms to be exact");

  std::optional<Value> total;
  for (double place = 1; place <= kLargestCentred; place *= base) {
    const Value digit = each(x, [&](const Expr& value) {
      const auto above = [&](double unit) { return unary(Op::Floor, value * (1 / unit)); };
      return place * base > kLargestCentred ? above(place) : above(place) - above(place * base) * base;
    });
    const Value term = each(exactly(digit), [&](const Expr& sum) { return cast(sum, DType::I32) * place; });
    total = total ? each(Op::Add, *total, term) : term;
  }
  return total.value();
}

}  // namespace camber::onnx
