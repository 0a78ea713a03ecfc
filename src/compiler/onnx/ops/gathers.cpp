// Reading at positions that another tensor holds.
#include <algorithm>

#include "compiler/onnx/ops/common.h"

namespace camber::onnx {
namespace {

// `all` with its `count` items from `first` on replaced.
template <class Items>
Items spliced(Items all, int first, int count, const std::type_identity_t<Items>& replacement) {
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
  const Sizes outer(indices.shape().begin(), indices.shape().end() - 1);
  if (batch_dims < 0 || batch_dims > last || batch_dims + indices.shape().back() > x.rank() ||
      !demand_equal(call.graph(), outer.between(0, batch_dims), x.shape().between(0, batch_dims))) {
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

Value positions_of(Call& call, const Value& indices, const Size& extent) {
  const Expr wrap = ir::position(extent);
  return each(call.checked(indices, {extent * -1, extent - 1}),
              [&](const Expr& i) { return select(i < 0, i + wrap, i); });
}

Value gather_axis(Call& call, const Value& x, const Value& indices, int axis) {
  const Size extent = x.shape()[axis];
  const Sizes shape = spliced(x.shape(), axis, 1, indices.shape());
  const Value positions = positions_of(call, indices, extent);
  if (const std::optional<Tensor> known = call.known(extent.is_constant() ? positions : indices)) {
    const Integers chosen = known->to_integers();
    const auto is_inside = [&](int64_t i) { return i >= 0 && i < extent.range().min; };
    if (std::ranges::all_of(chosen, is_inside)) return reshape(take(x, axis, chosen), shape);
  }
  return ir::map(call.graph(), shape, x.dtype(), [&](const Indices& at) {
    const Expr chosen = positions.at({at.begin() + axis, at.begin() + axis + indices.rank()});
    return x.at(spliced(at, axis, indices.rank(), {lookup(chosen, extent)}));
  });
}

void require_elements_fit(const Value& x, int axis, const Value& positions) {
  bool fits = positions.rank() == x.rank();
  for (int i = 0; fits && i < x.rank(); ++i)
    fits = i == axis || demand_at_most(*x.graph, positions.shape()[i], x.shape()[i],
                                       "the sizes of the indices and of the data must be in rising order");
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
