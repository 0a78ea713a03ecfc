// Operators that order or select elements by their values. All but TopK give results of bounded length.
#include <algorithm>

#include "compiler/onnx/ops/common.h"

namespace camber::onnx {
namespace {

Value flat(const Value& x) { return reshape(x, {x.size()}); }

Value counting(ir::Graph& graph, int64_t count) {
  return ir::map(graph, {count}, DType::I64, [](const Indices& at) { return position(at[0]); });
}

Value zeros(ir::Graph& graph, int64_t count) { return filled(graph, {count}, ir::literal(DType::I64, 0)); }

// The positions at which the vector `mask` holds, of which there are at most `capacity`. A known mask gives a static
// result.
Value positions_where(Call& call, const Value& mask, int64_t capacity) {
  if (mask.size() == 0 || capacity == 0) return zeros(call.graph(), 0);
  const Value counts = ir::scan(cast(mask, DType::I64), Combine::Sum, 0);
  const Value length = item(counts, 0, mask.size() - 1);
  const std::optional<Tensor> known = call.known(length);
  const Value positions = ir::scatter(
      zeros(call.graph(), known ? known->to_integers()[0] : std::max(capacity, kLeastCapacity)),
      counting(call.graph(), mask.size()),
      [&](const Indices& at) { return select(mask.at(at), counts.at(at) - 1, ir::literal(DType::I64, -1)); });
  return known ? positions : call.translation().bounds().mark(positions, {0, length});
}

Value nonzero_offsets(Call& call, const Value& x) {
  call.require_static(x);
  auto& selections = call.translation().selections;
  if (!selections.contains(x.id)) selections[x.id] = positions_where(call, flat(cast(x, DType::Bool)), x.size());
  return selections.at(x.id);
}

// The coordinate along `axis` of a flat offset into `shape`.
Expr coordinate(const Expr& offset, const Shape& shape, size_t axis) {
  return binary(Op::Rem, offset / ir::integer_literal(DType::I64, strides_of(shape)[axis]),
                ir::integer_literal(DType::I64, shape[axis]));
}

Results non_zero(Call& call) {
  const Value x = call.input(0);
  const Value offsets = nonzero_offsets(call, x);
  std::vector<Value> rows;
  for (int axis = 0; axis < x.rank(); ++axis) {
    rows.push_back(each(offsets, [&](const Expr& offset) { return coordinate(offset, x.shape(), axis); }));
  }
  if (x.rank() > 0) return stack(rows, 0);
  const std::optional<Bound> bound = call.translation().bounds().of(offsets);
  const Value no_rows = ir::constant(call.graph(), Tensor::zeros(DType::I64, {0, offsets.size()}));
  return bound ? call.translation().bounds().mark(no_rows, {1, bound->length}) : no_rows;
}

Value rows_at(const Value& x, int axis, const Value& positions) {
  Shape shape = x.shape();
  shape[axis] = positions.size();
  return ir::map(*x.graph, shape, x.dtype(), [&](Indices at) {
    const Expr chosen = positions.at({at[axis]});
    at[axis] = lookup(chosen, x.shape()[axis]);
    // A lookup among one row folds away, and would take the bound on `positions` with it.
    return x.shape()[axis] == 1 ? select(chosen < 1, x.at(at), ir::literal(x.dtype(), 0)) : x.at(at);
  });
}

// Without an axis, these operators work on the flattened input.
std::pair<Value, int> input_and_axis(Call& call) {
  const Value x = call.input(0);
  if (!call.has("axis")) return {flat(x), 0};
  return {x, resolve_axis(call.integer("axis"), x.rank())};
}

Results compress(Call& call) {
  const auto [x, axis] = input_and_axis(call);
  const Value condition = flat(call.input(1));
  const int64_t count = std::min(condition.size(), x.shape()[axis]);
  return rows_at(x, axis, nonzero_offsets(call, slice(condition, 0, 0, count)));
}

Results top_k(Call& call) {
  call.ignore({"sorted"});  // they always are
  const Value x = call.input(0);
  const int axis = resolve_axis(call.integer("axis", -1), x.rank());
  const int64_t count = call.opset() < 10 ? call.integer("k") : call.known_integer(1);
  const Value positions = ir::sort(x, axis, count, call.flag("largest", true));
  return std::vector{elements_at(x, axis, positions), positions};
}

// `rows` is a matrix. One stable sort for each column, from the last, puts them in lexicographic order.
Value lexicographic_order(Call& call, const Value& rows) {
  const int64_t count = rows.shape()[0];
  Value order = counting(call.graph(), count);
  call.translation().count_unrolled(rows.shape()[1]);
  for (int64_t column = rows.shape()[1]; column-- > 0;) {
    order = rows_at(order, 0, ir::sort(rows_at(item(rows, 1, column), 0, order), 0, count));
  }
  return order;
}

// `values[i]` at `positions[i]`.
Value placed(const Value& values, const Value& positions, std::optional<Combine> kind = {}) {
  return ir::scatter(
      zeros(*values.graph, values.size()), values, [&](const Indices& at) { return positions.at(at); }, kind);
}

// For each row, the position of the first that equals it.
Value first_occurrences(const Value& rows, const Value& order) {
  const Value sorted = rows_at(rows, 0, order);
  const Value starts = reduce(*rows.graph, Combine::Max, order.shape(), {rows.shape()[1]}, DType::I64,
                              [&](const Indices& at, const Indices& column) {
                                const Expr same = binary(Op::Equal, sorted.at({at[0], column[0]}),
                                                         sorted.at({clamp(at[0] - 1, order.size()), column[0]}));
                                return select(same, ir::literal(DType::I64, 0), position(at[0]));
                              });
  return placed(rows_at(order, 0, ir::scan(starts, Combine::Max, 0)), order);
}

Results unique(Call& call) {
  const auto [x, axis] = input_and_axis(call);
  const int64_t count = x.shape()[axis];
  const Value rows =
      reshape(moved_axis(x, axis, 0), {count, size_between(x, 0, axis) * size_between(x, axis + 1, x.rank())});
  const Value order = lexicographic_order(call, rows);
  const Value first = first_occurrences(rows, order);
  const Value candidates = call.flag("sorted", true) ? order : counting(call.graph(), count);
  const Value is_first = each(Op::Equal, rows_at(first, 0, candidates), candidates);
  const Value slots = each(ir::scan(cast(is_first, DType::I64), Combine::Sum, 0), [](const Expr& n) { return n - 1; });
  const Value inverse = rows_at(placed(slots, candidates), 0, first);
  const Value repeats = placed(filled(call.graph(), {count}, ir::literal(DType::I64, 1)), first, Combine::Sum);
  const Value chosen = rows_at(candidates, 0, positions_where(call, is_first, count));
  return std::vector{rows_at(x, axis, chosen), chosen, inverse, rows_at(repeats, 0, chosen)};
}

// Each row's boxes in the given order, as [rows, N] tensors of their low and high ends along the two image axes.
struct SortedBoxes {
  std::array<Value, 2> low;
  std::array<Value, 2> high;

  SortedBoxes(const Value& boxes, const Value& order, int64_t classes, bool centred) {
    for (const int axis : {0, 1}) {
      const auto end = [&](Op op, double half) {
        return ir::map(*boxes.graph, order.shape(), boxes.dtype(), [&](const Indices& at) {
          const auto field = [&](int i) {
            return boxes.at({at[0] / classes, lookup(order.at(at), order.shape()[1]), i});
          };
          return centred ? field(axis) + field(axis + 2) * half : binary(op, field(axis), field(axis + 2));
        });
      };
      low[axis] = end(Op::Min, -0.5);
      high[axis] = end(Op::Max, 0.5);
    }
  }

  // NaN, which exceeds no threshold, if both are empty.
  Expr intersection_over_union(const Indices& a, const Indices& b) const {
    const auto area = [&](const Indices& at) {
      return (high[0].at(at) - low[0].at(at)) * (high[1].at(at) - low[1].at(at));
    };
    const auto overlap = [&](int axis) {
      const Expr end = binary(Op::Min, high[axis].at(a), high[axis].at(b));
      return binary(Op::Max, end - binary(Op::Max, low[axis].at(a), low[axis].at(b)), 0);
    };
    const Expr intersection = overlap(0) * overlap(1);
    return intersection / (area(a) + area(b) - intersection);
  }
};

// Whether each of the sorted boxes survives. A limit that is not known is applied afterwards.
Value survivors(Call& call, const Value& scores, const SortedBoxes& boxes, int64_t limit) {
  const Value candidates = each(scores, [&](const Expr& score) {
    return call.has_input(4) ? only_element(call.input(4)) < score : ir::literal(DType::Bool, 1);
  });
  const Expr threshold = call.has_input(3) ? only_element(call.input(3)) : ir::literal(scores.dtype(), 0);
  const Value kept = ir::suppress(candidates, limit, [&](const Indices& at) {
    return threshold < boxes.intersection_over_union({at[0], at[1]}, {at[0], at[2]});
  });
  if (!call.has_input(2) || call.known(call.input(2))) return kept;
  return each(kept, ir::scan(cast(kept, DType::I64), Combine::Sum, 1), [&](const Expr& is_kept, const Expr& count) {
    return binary(Op::And, is_kept, count <= only_element(call.input(2)));
  });
}

Results non_max_suppression(Call& call) {
  const Value boxes = require_float(call.input(0));
  const Value scores = call.input(1);
  const Shape& shape = scores.shape();
  if (scores.rank() != 3 || boxes.shape() != Shape{shape[0], shape[2], 4}) {
    reject("boxes of shape {} do not fit scores of shape {}", to_string(boxes.shape()), to_string(shape));
  }
  call.optional_input(4);
  int64_t limit = call.has_input(2) ? shape[2] : 0;
  if (call.has_input(2) && call.known(call.input(2))) limit = std::clamp<int64_t>(call.known_integer(2), 0, limit);

  const Value rows = reshape(scores, {shape[0] * shape[1], shape[2]});
  const Value order = ir::sort(rows, 1, shape[2], true);
  const SortedBoxes sorted(boxes, order, shape[1], call.flag("center_point_box"));
  const Value kept = survivors(call, elements_at(rows, 1, order), sorted, limit);
  const Value offsets = positions_where(call, flat(kept), rows.shape()[0] * limit);
  const auto column = [&](int axis) {
    return each(offsets, [&](const Expr& offset) { return coordinate(offset, shape, axis); });
  };
  return stack({column(0), column(1), rows_at(flat(order), 0, offsets)}, 1);
}

}  // namespace

Operators selection_operators() {
  return {{"Compress", compress},
          {"NonMaxSuppression", non_max_suppression},
          {"NonZero", non_zero},
          {"TopK", top_k},
          {"Unique", unique}};
}

}  // namespace camber::onnx
