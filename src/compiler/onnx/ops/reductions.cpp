// Reductions over axes, and the softmax family.
#include <limits>

#include "compiler/onnx/ops/common.h"

namespace camber::onnx {
namespace {

Expr absolute(const Expr& x) { return unary(Op::Abs, x); }
Expr logarithm(const Expr& x) { return unary(Op::Log, x); }
Expr exponential(const Expr& x) { return unary(Op::Exp, x); }

// A Reduce node's input and what it says about axes, which were an attribute until opset `moved`.
struct Reduction {
  explicit Reduction(Call& call, int64_t moved = 18)
      : x(call.input(0)),
        axes(resolve_axes(call.list("axes", 1, moved, Integers()), x.rank())),
        keep_axes(call.flag("keepdims", true)) {
    if (!call.flag("noop_with_empty_axes") && axes.empty()) axes = axes_between(0, x.rank());
  }

  Value of(const Value& values, Combine kind = Combine::Sum) const { return reduce(values, kind, axes, keep_axes); }

  Value x;
  std::vector<int> axes;
  bool keep_axes;
};

template <Combine kind>
Results reduce_by(Call& call) {
  const Reduction reduction(call, kind == Combine::Sum ? 13 : 18);
  return reduction.of(reduction.x, kind);
}

template <Expr (*before)(const Expr&), Expr (*after)(const Expr&)>
Results reduce_sum_of(Call& call) {
  const Reduction reduction(call);
  return each(reduction.of(each(reduction.x, before)), after);
}

Expr itself(const Expr& x) { return x; }

// The squares of integers can overflow where their norm does not.
Results reduce_l2(Call& call) {
  const Reduction reduction(call);
  const DType type = reduction.x.dtype();
  const Value squares = each(is_float(type) ? reduction.x : cast(reduction.x, DType::F64), square);
  return each(reduction.of(squares), [&](const Expr& sum) { return cast(unary(Op::Sqrt, sum), type); });
}

Results reduce_mean(Call& call) {
  const Reduction reduction(call);
  return mean(reduction.x, reduction.axes, reduction.keep_axes);
}

Results reduce_log_sum_exp(Call& call) {
  const Reduction reduction(call);
  const Value shift = each(reduce(require_float(reduction.x), Combine::Max, reduction.axes, true), [](const Expr& top) {
    return select(absolute(top) < std::numeric_limits<double>::infinity(), top, ir::literal(top->dtype, 0));
  });
  const Value sum = reduction.of(each(each(Op::Sub, reduction.x, shift), exponential));
  return each(Op::Add, each(sum, logarithm), reshape(shift, sum.shape()));
}

// Where along `axis` the extreme value is; that axis is kept. A NaN is the extreme, as in NumPy.
Value position_of_extreme(const Value& x, Combine kind, int axis, bool last) {
  const Size extent = x.shape()[axis];
  if (extent == 0) reject("axis {} of {} is empty", axis, to_string(x.shape()));
  at_least(*x.graph, extent, 1, "an axis that is searched");
  const Value extreme = reduce(x, kind, {axis}, true);
  const Expr elsewhere = ir::position(last ? Size() : extent - 1);
  return reduce(*x.graph, last ? Combine::Max : Combine::Min, extreme.shape(), {extent}, DType::I64,
                [&](const Indices& at, const Indices& inner) {
                  Indices source = at;
                  source[axis] = inner[0];
                  Expr found = binary(Op::Equal, x.at(source), extreme.at(at));
                  if (is_float(x.dtype())) found = binary(Op::Or, found, is_nan(x.at(source)));
                  return select(found, position(inner[0]), elsewhere);
                });
}

template <Combine kind>
Results arg_extreme(Call& call) {
  const Value x = call.input(0);
  const int axis = resolve_axis(call.integer("axis", 0), x.rank());
  const Value positions = position_of_extreme(x, kind, axis, call.flag("select_last_index"));
  Sizes shape = positions.shape();
  if (!call.flag("keepdims", true)) shape.erase(shape.begin() + axis);
  return reshape(positions, shape);
}

template <Value (*normalise)(const Value&, int axis)>
Results along_axis(Call& call) {
  const Value x = require_float(call.input(0));
  return normalised_along(x, call.integer("axis", call.opset() < 13 ? 1 : -1), call.opset(), normalise);
}

Value minus_maximum(const Value& x, int axis) { return each(Op::Sub, x, reduce(x, Combine::Max, {axis}, true)); }

Value hardmax(const Value& x, int axis) {
  const Value best = position_of_extreme(x, Combine::Max, axis, false);
  return ir::map(*x.graph, x.shape(), x.dtype(), [&](const Indices& at) {
    return cast(binary(Op::Equal, position(at[axis]), best.broadcast_at(at)), x.dtype());
  });
}

}  // namespace

Value softmax(const Value& x, int axis) {
  const Value powers = each(minus_maximum(x, axis), exponential);
  return each(Op::Div, powers, reduce(powers, Combine::Sum, {axis}, true));
}

Value log_softmax(const Value& x, int axis) {
  const Value shifted = minus_maximum(x, axis);
  return each(Op::Sub, shifted, each(reduce(each(shifted, exponential), Combine::Sum, {axis}, true), logarithm));
}

// Until opset 13 these operators took every axis from `axis` on as one.
Value normalised_along(const Value& x, int64_t axis, int64_t opset, Value (*normalise)(const Value&, int axis)) {
  const int first = resolve_axis(axis, x.rank());
  if (opset >= 13) return normalise(x, first);
  Sizes merged(x.shape().begin(), x.shape().begin() + first);
  merged.push_back(size_between(x, first, x.rank()));
  return reshape(normalise(reshape(x, merged), first), x.shape());
}

Operators reduction_operators() {
  return {
      {"ArgMax", arg_extreme<Combine::Max>},
      {"ArgMin", arg_extreme<Combine::Min>},
      {"Hardmax", along_axis<hardmax>},
      {"LogSoftmax", along_axis<log_softmax>},
      {"ReduceL1", reduce_sum_of<absolute, itself>},
      {"ReduceL2", reduce_l2},
      {"ReduceLogSum", reduce_sum_of<itself, logarithm>},
      {"ReduceLogSumExp", reduce_log_sum_exp},
      {"ReduceMax", reduce_by<Combine::Max>},
      {"ReduceMean", reduce_mean},
      {"ReduceMin", reduce_by<Combine::Min>},
      {"ReduceProd", reduce_by<Combine::Product>},
      {"ReduceSum", reduce_by<Combine::Sum>},
      {"ReduceSumSquare", reduce_sum_of<square, itself>},
      {"Softmax", along_axis<softmax>},
  };
}

}  // namespace camber::onnx
