// Operators whose results follow from attributes, shapes or positions.
#include <algorithm>
#include <cmath>
#include <numbers>

#include "compiler/onnx/limits.h"
#include "compiler/onnx/ops/common.h"

namespace camber::onnx {
namespace {

Tensor scalar_of(int64_t value) { return Tensor::of(DType::I64, {}, Integers{value}); }

template <class T>
Tensor list_of(DType dtype, const std::vector<T>& values) {
  return Tensor::of(dtype, {std::ssize(values)}, values);
}

Tensor value_of(Call& call) {
  if (call.has("value_int")) return scalar_of(call.integer("value_int"));
  if (call.has("value_ints")) return list_of(DType::I64, call.integers("value_ints"));
  if (call.has("value_floats")) return list_of(DType::F32, call.reals("value_floats"));
  if (!call.has("value_float")) reject("only dense numeric constants are supported");
  return Tensor::of(DType::F32, {}, std::vector{static_cast<float>(call.real("value_float"))});
}

Results constant(Call& call) {
  return call.has("value") ? call.tensor("value") : ir::constant(call.graph(), value_of(call));
}

Results constant_of_shape(Call& call) {
  const Value value = call.has("value") ? call.tensor("value") : filled(call.graph(), {}, ir::literal(DType::F32, 0));
  return broadcast_to(reshape(value, {}), shape_input(call, 0));
}

Results shape_of(Call& call) {
  const Sizes shape = call.input(0).shape();
  const int64_t rank = std::ssize(shape);
  const auto bound = [&](int64_t axis) { return std::clamp<int64_t>(axis < 0 ? axis + rank : axis, 0, rank); };
  const int64_t start = bound(call.integer("start", 0));
  const int64_t end = std::max(start, bound(call.integer("end", rank)));
  const Sizes sizes = shape.between(start, end);
  if (sizes.is_constant()) return ir::constant(call.graph(), list_of<int64_t>(DType::I64, sizes));
  Values each_size;
  for (const Size& size : sizes) each_size.push_back(filled(call.graph(), {1}, ir::position(size)));
  return concat(each_size, 0);
}

Results size(Call& call) { return filled(call.graph(), {}, ir::position(call.input(0).size())); }

// max(ceil((limit - start) / delta), 0), exactly for integers.
int64_t range_length(const Tensor& start, const Tensor& limit, const Tensor& delta) {
  if (start.size() != 1 || limit.size() != 1 || delta.size() != 1) reject("start, limit and delta must be scalars");
  const double step = delta.to_doubles()[0];
  if (step == 0) reject("delta must not be zero");
  const double span =
      is_float(start.dtype())
          ? limit.to_doubles()[0] - start.to_doubles()[0]
          : static_cast<double>(checked_add(limit.to_integers()[0], checked_multiply(start.to_integers()[0], -1)));
  const double length = std::ceil(span / step);
  if (!(length <= kMaxTensorBytes)) reject("a range of {} elements is over the limit", length);
  return length > 0 ? static_cast<int64_t>(length) : 0;
}

Size run_time_length(Call& call) {
  const std::vector<double> delta = call.known_input(2).to_doubles();
  if (delta.size() != 1 || delta[0] == 0) reject("delta must be one number, and not zero");
  const DType wide = is_float(call.input(0).dtype()) ? DType::F64 : DType::I64;
  const Expr rise = cast(only_element(call.input(1)), wide) - cast(only_element(call.input(0)), wide);
  if (is_float(rise->dtype)) return larger(call.size_of(unary(Op::Ceil, rise / delta[0]), "its length"), 0);
  const double step = std::abs(delta[0]);
  return call.size_of((binary(Op::Max, delta[0] > 0 ? rise : -rise, 0) + (step - 1)) / step, "its length");
}

Results range(Call& call) {
  call.ignore({"stash_type"});
  const Value start = call.input(0);
  const Value delta = call.input(2);
  const bool is_known = call.known(start) && call.known(call.input(1));
  const Size length = is_known ? Size(range_length(call.known_input(0), call.known_input(1), call.known_input(2)))
                               : run_time_length(call);
  return ir::map(call.graph(), {length}, start.dtype(), [&](const Indices& at) {
    return only_element(start) + cast(position(at[0]), start.dtype()) * only_element(delta);
  });
}

// Which diagonal of the last two axes a position lies on: 0 is the main one, and those above it are positive.
Expr diagonal_of(const Indices& at) { return position(at.back() - at[at.size() - 2]); }

Results eye_like(Call& call) {
  const Value x = call.input(0);
  require_rank(x, 2);
  const DType dtype = widened(element_type(call.integer("dtype", static_cast<int64_t>(x.dtype()))));
  const Expr k = ir::integer_literal(DType::I64, call.integer("k", 0));
  return ir::map(call.graph(), x.shape(), dtype,
                 [&](const Indices& at) { return cast(binary(Op::Equal, diagonal_of(at), k), dtype); });
}

Results trilu(Call& call) {
  const Value x = call.input(0);
  require_rank(x, 2);
  const bool upper = call.flag("upper", true);
  const Expr k = call.has_input(1) ? only_element(call.input(1)) : ir::integer_literal(DType::I64, 0);
  return ir::map(call.graph(), x.shape(), x.dtype(), [&](const Indices& at) {
    return select(upper ? k <= diagonal_of(at) : diagonal_of(at) <= k, x.at(at), ir::literal(x.dtype(), 0));
  });
}

Results one_hot(Call& call) {
  const Value indices = cast(call.input(0), DType::I64);
  const std::vector<double> depths = call.known_input(1).to_doubles();
  if (depths.size() != 1 || !(depths[0] >= 1 && depths[0] <= kMaxTensorBytes))
    reject("the depth must be one positive number");
  const auto depth = static_cast<int64_t>(depths[0]);
  const Value values = reshape(call.input(2), {2});
  const int axis = resolve_axis(call.integer("axis", -1), indices.rank() + 1);
  Sizes shape = indices.shape();
  shape.insert(shape.begin() + axis, depth);
  return ir::map(call.graph(), shape, values.dtype(), [&](Indices at) {
    const Index slot = at[axis];
    at.erase(at.begin() + axis);
    Expr hot = binary(Op::Equal, indices.at(at), position(slot));
    if (call.opset() >= 11) hot = binary(Op::Or, hot, binary(Op::Equal, indices.at(at), position(slot - depth)));
    return select(hot, values.at({1}), values.at({0}));
  });
}

// a - b * cos(t) + c * cos(2 * t), over one turn.
Value cosine_window(Call& call, double a, double b, double c) {
  const int64_t length = call.known_integer(0);
  const double period = static_cast<double>(length) - (call.flag("periodic", true) ? 0 : 1);
  const Value window = ir::map(call.graph(), {length}, DType::F64, [&](const Indices& at) {
    const Expr angle = cast(position(at[0]), DType::F64) * (2 * std::numbers::pi) / period;
    return a - unary(Op::Cos, angle) * b + unary(Op::Cos, angle * 2) * c;
  });
  return cast(window, element_type(call.integer("output_datatype", 1)));
}

Results hann_window(Call& call) { return cosine_window(call, 0.5, 0.5, 0); }
Results hamming_window(Call& call) { return cosine_window(call, 25.0 / 46, 21.0 / 46, 0); }
Results blackman_window(Call& call) { return cosine_window(call, 0.42, 0.5, 0.08); }

}  // namespace

Operators constant_operators() {
  return {
      {"BlackmanWindow", blackman_window},
      {"HammingWindow", hamming_window},
      {"HannWindow", hann_window},
      {"Constant", constant},
      {"ConstantOfShape", constant_of_shape},
      {"EyeLike", eye_like},
      {"OneHot", one_hot},
      {"Range", range},
      {"Shape", shape_of},
      {"Size", size},
      {"Trilu", trilu},
  };
}

}  // namespace camber::onnx
