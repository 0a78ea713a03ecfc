// Writing at positions that another tensor holds, and running totals.
#include "compiler/onnx/ops/window.h"

namespace camber::onnx {
namespace {

std::optional<Combine> reduction_of(Call& call) {
  const std::string_view name = call.choice("reduction", {"none", "add", "mul", "min", "max"});
  if (name == "none") return std::nullopt;
  if (name == "add" || name == "mul") return name == "add" ? Combine::Sum : Combine::Product;
  return name == "min" ? Combine::Min : Combine::Max;
}

// The flat offset of a position in `shape`, or -1 if it lies outside.
Expr offset_in(const Sizes& shape, const std::vector<Expr>& coordinates) {
  const Sizes strides = shape.strides();
  Expr offset = ir::literal(DType::I64, 0);
  Expr inside = ir::literal(DType::Bool, 1);
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    const Expr& i = coordinates[axis];
    offset = offset + i * ir::position(strides[axis]);
    inside = binary(Op::And, inside, binary(Op::And, 0 <= i, i < ir::position(shape[axis])));
  }
  return select(inside, offset, ir::literal(DType::I64, -1));
}

std::vector<Expr> coordinates_of(const Indices& at) {
  std::vector<Expr> coordinates;
  for (const Index& index : at) coordinates.push_back(position(index));
  return coordinates;
}

Results scatter_elements(Call& call) {
  const Value x = call.input(0);
  const int axis = resolve_axis(call.integer("axis", 0), x.rank());
  const Value positions = positions_of(call, call.input(1), x.shape()[axis]);
  const Value updates = call.input(2);
  require_elements_fit(x, axis, positions);
  require_shape(updates, positions.shape());
  const auto offset = [&](const Indices& at) {
    std::vector<Expr> coordinates = coordinates_of(at);
    coordinates[axis] = positions.at(at);
    return offset_in(x.shape(), coordinates);
  };
  return ir::scatter(x, updates, offset, reduction_of(call));
}

Results scatter_nd(Call& call) {
  const Value x = call.input(0);
  const Value indices = call.input(1);
  const Value updates = call.input(2);
  require_rank(indices, 1);
  const int last = indices.rank() - 1;
  const int64_t depth = indices.shape().back();
  if (depth > x.rank()) reject("indices of shape {} do not fit {}", to_string(indices.shape()), to_string(x.shape()));
  Sizes shape(indices.shape().begin(), indices.shape().end() - 1);
  shape.insert(shape.end(), x.shape().begin() + depth, x.shape().end());
  require_shape(updates, shape);

  std::vector<Value> chosen;
  for (int64_t i = 0; i < depth; ++i) chosen.push_back(positions_of(call, item(indices, last, i), x.shape()[i]));
  const auto offset = [&](const Indices& at) {
    std::vector<Expr> coordinates;
    for (const Value& positions : chosen) coordinates.push_back(positions.at({at.begin(), at.begin() + last}));
    for (size_t axis = last; axis < at.size(); ++axis) coordinates.push_back(position(at[axis]));
    return offset_in(x.shape(), coordinates);
  };
  return ir::scatter(x, updates, offset, reduction_of(call));
}

Results tensor_scatter(Call& call) {
  const Value cache = call.input(0);
  const Value updates = call.input(1);
  const int axis = resolve_axis(call.integer("axis", -2), cache.rank());
  const bool wraps = call.choice("mode", {"linear", "circular"}) == "circular";
  require_elements_fit(cache, axis, updates);
  const Size last_start = wraps ? INT64_MAX - updates.shape()[axis] : cache.shape()[axis] - updates.shape()[axis];
  const Value starts = call.has_input(2) ? call.checked(call.input(2), {0, last_start}, "a write index")
                                         : filled(call.graph(), {}, ir::literal(DType::I64, 0));
  const Value start = broadcast_to(starts, {cache.shape()[0]});
  return ir::scatter(cache, updates, [&](const Indices& at) {
    std::vector<Expr> coordinates = coordinates_of(at);
    Expr& along = coordinates[axis];
    along = along + start.at({at[0]});
    if (wraps) along = binary(Op::Rem, along, ir::integer_literal(DType::I64, cache.shape()[axis]));
    return offset_in(cache.shape(), coordinates);
  });
}

Results max_unpool(Call& call) {
  const Value x = call.input(0);
  require_shape(call.input(1), x.shape());
  const Window window = transposed_window(call, x, call.integers("kernel_shape"));
  Sizes shape = sizes(window, &WindowAxis::output);
  shape.insert(shape.begin(), x.shape().begin(), x.shape().begin() + 2);
  const Value offsets = call.checked(call.input(1), {0, shape.count() - 1});
  const Expr zero = ir::literal(x.dtype(), 0);
  const Value y = ir::scatter(filled(call.graph(), shape, zero), x, [&](const Indices& at) { return offsets.at(at); });
  if (!call.has_input(2)) return y;
  // ONNX's examples pad the result to the shape asked for, while exporters mean offsets into that shape.
  if (!demand_equal(call.graph(), shape_input(call, 2), shape))
    reject("an output_shape other than {} is not supported", to_string(shape));
  return y;
}

Results columns_to_image(Call& call) {
  const Value columns = call.input(0);
  const Sizes kernel = call.known_input(2).to_integers();
  const int64_t taps = element_count(kernel);
  if (columns.rank() != 3 || taps == 0 || columns.shape()[1] % taps != 0) {
    reject("columns of shape {} do not fit blocks of {}", to_string(columns.shape()), to_string(kernel));
  }
  Sizes shape = shape_input(call, 1);
  shape.insert(shape.begin(), {columns.shape()[0], columns.shape()[1] / taps});
  const Value image = filled(call.graph(), shape, ir::literal(columns.dtype(), 0));
  const Window window = sliding_window(call, image, kernel);
  const Sizes places = sizes(window, &WindowAxis::output);
  require_shape(columns, {shape[0], shape[1] * taps, places.count()});
  const auto offset = [&](const Indices& at) {
    Indices target = {at[0], at[1] / taps};
    for (size_t i = 0; i < window.size(); ++i) {
      target.push_back(window[i].source(unflatten(at[2], places)[i], unflatten(at[1] % taps, kernel)[i]));
    }
    return offset_in(shape, coordinates_of(target));
  };
  return ir::scatter(image, columns, offset, Combine::Sum);
}

// A long float32 sum drifts, so it is taken in runs, to each of which the total of those before it is added.
Value running_totals(const Value& x, Combine kind, int axis) {
  constexpr int64_t kRun = 2048;
  const Size extent = x.shape()[axis];
  if (kind != Combine::Sum || x.dtype() != DType::F32 || extent.bound() <= 4 * kRun) return ir::scan(x, kind, axis);
  const Expr zero = ir::literal(DType::F32, 0);
  Sizes shape = x.shape();
  shape[axis] = divide_up(extent, kRun);
  shape.push_back(kRun);
  const Value runs = ir::map(*x.graph, shape, DType::F32, [&](Indices at) {
    at[axis] = at[axis] * kRun + at.back();
    return element_or(x, {at.begin(), at.end() - 1}, zero);
  });
  const Value within = ir::scan(runs, kind, x.rank());
  const Value before = running_totals(item(within, x.rank(), kRun - 1), kind, axis);
  return ir::map(*x.graph, x.shape(), DType::F32, [&](Indices at) {
    Indices own = at;
    own.push_back(at[axis] % kRun);
    own[axis] = at[axis] / kRun;
    at[axis] = own[axis] - 1;
    return within.at(own) + element_or(before, at, zero);
  });
}

template <Combine kind>
Results cumulative(Call& call) {
  const Value x = call.input(0);
  const int axis = resolve_axis(call.known_integer(1), x.rank());
  const Size extent = x.shape()[axis];
  const bool backwards = call.flag("reverse");
  const auto oriented = [&](const Value& v) { return backwards ? slice(v, axis, extent - 1, extent, -1) : v; };
  const Value totals = running_totals(oriented(x), kind, axis);
  if (!call.flag("exclusive")) return oriented(totals);
  return oriented(ir::map(call.graph(), x.shape(), x.dtype(), [&](Indices at) {
    at[axis] = at[axis] - 1;
    return element_or(totals, at, identity_of(kind, x.dtype()));
  }));
}

}  // namespace

Operators scatter_operators() {
  return {
      {"Col2Im", columns_to_image},
      {"CumProd", cumulative<Combine::Product>},
      {"CumSum", cumulative<Combine::Sum>},
      {"MaxUnpool", max_unpool},
      {"Scatter", scatter_elements},
      {"ScatterElements", scatter_elements},
      {"ScatterND", scatter_nd},
      {"TensorScatter", tensor_scatter},
  };
}

}  // namespace camber::onnx
