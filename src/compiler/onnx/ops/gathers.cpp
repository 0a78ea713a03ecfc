// Reading at positions that another tensor holds.
#include <algorithm>

#include "compiler/onnx/ops/common.h"

namespace camber::onnx {
namespace {

// `all` with its `count` items from `first` on replaced.
template <class T>
std::vector<T> spliced(std::vector<T> all, int first, int count, const std::vector<T>& replacement) {
  all.insert(all.erase(all.begin() + first, all.begin() + first + count), replacement.begin(), replacement.end());
  return all;
}

Results gather(Call& call) {
  const Value x = call.input(0);
  const int axis = resolve_axis(call.integer("axis", 0), x.rank());
  return gather_axis(call, x, call.input(1), axis);
}

Results gather_elements(Call& call) {
  const Value x = call.input(0);
  const int axis = resolve_axis(call.integer("axis", 0), x.rank());
  return elements_at(x, axis, positions_of(call, call.input(1), x.shape()[axis]));
}

Results gather_nd(Call& call) {
  const Value x = call.input(0);
  const Value indices = call.input(1);
  require_rank(indices, 1);
  const int64_t batch_dims = call.integer("batch_dims", 0);
  const int last = indices.rank() - 1;
  const Shape outer(indices.shape().begin(), indices.shape().end() - 1);
  if (batch_dims < 0 || batch_dims > last || batch_dims + indices.shape().back() > x.rank() ||
      !std::equal(outer.begin(), outer.begin() + batch_dims, x.shape().begin())) {
    reject("indices of shape {} do not fit {} with {} batch axes", to_string(indices.shape()), to_string(x.shape()),
           batch_dims);
  }
  const auto batch = static_cast<int>(batch_dims);
  const auto depth = static_cast<int>(indices.shape().back());
  if (batch == 0 && depth == 1) return gather_axis(call, x, reshape(indices, outer), 0);

  std::vector<Value> coordinates;
  for (int i = 0; i < depth; ++i) {
    coordinates.push_back(positions_of(call, reshape(slice(indices, last, i, 1), outer), x.shape()[batch + i]));
  }
  return ir::map(call.graph(), spliced(x.shape(), 0, batch + depth, outer), x.dtype(), [&](const Indices& at) {
    Indices chosen;
    for (int i = 0; i < depth; ++i) {
      chosen.push_back(lookup(coordinates[i].at({at.begin(), at.begin() + last}), x.shape()[batch + i]));
    }
    return x.at(spliced(at, batch, last - batch, chosen));
  });
}

}  // namespace

Value positions_of(Call& call, const Value& indices, int64_t extent) {
  const Expr wrap = ir::integer_literal(DType::I64, extent);
  return each(call.checked(indices, {-extent, extent - 1}), [&](const Expr& i) { return select(i < 0, i + wrap, i); });
}

Value gather_axis(Call& call, const Value& x, const Value& indices, int axis) {
  const int64_t extent = x.shape()[axis];
  const Shape shape = spliced(x.shape(), axis, 1, indices.shape());
  const Value positions = positions_of(call, indices, extent);
  if (const std::optional<Tensor> known = call.known(positions)) {
    const Integers chosen = known->to_integers();
    const auto is_inside = [&](int64_t i) { return i >= 0 && i < extent; };
    if (std::ranges::all_of(chosen, is_inside)) return reshape(take(x, axis, chosen), shape);
  }
  const bool is_bounded = call.translation().bounds().of(indices).has_value();
  return ir::map(call.graph(), shape, x.dtype(), [&](const Indices& at) {
    const Expr chosen = positions.at({at.begin() + axis, at.begin() + axis + indices.rank()});
    Expr element = x.at(spliced(at, axis, indices.rank(), {lookup(chosen, extent)}));
    // A lookup among one row folds away, and would take the bound on `indices` with it. This test always holds.
    return extent == 1 && is_bounded
               ? select(chosen <= static_cast<double>(INT64_MAX), element, ir::literal(x.dtype(), 0))
               : element;
  });
}

void require_elements_fit(const Value& x, int axis, const Value& positions) {
  bool fits = positions.rank() == x.rank();
  for (int i = 0; fits && i < x.rank(); ++i) fits = i == axis || positions.shape()[i] <= x.shape()[i];
  if (!fits) reject("the shape {} does not fit {}", to_string(positions.shape()), to_string(x.shape()));
}

Value elements_at(const Value& x, int axis, const Value& positions) {
  require_elements_fit(x, axis, positions);
  return ir::map(*x.graph, positions.shape(), x.dtype(), [&](Indices at) {
    at[axis] = lookup(positions.at(at), x.shape()[axis]);
    return x.at(at);
  });
}

Operators gather_operators() {
  return {{"Gather", gather}, {"GatherElements", gather_elements}, {"GatherND", gather_nd}};
}

}  // namespace camber::onnx
