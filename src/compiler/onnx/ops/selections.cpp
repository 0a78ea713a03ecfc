// Operators that order or select elements by their values. All but TopK give results whose length the data decides.
#include <algorithm>

#include "compiler/onnx/ops/common.h"

namespace camber::onnx {
namespace {

Value flat(const Value& x) { return reshape(x, {x.size()}); }

Value counting(ir::Graph& graph, const Size& count) {
  return ir::map(graph, {count}, DType::I64, [](const Indices& at) { return position(at[0]); });
}

// The positions at which the vector `mask` holds, of which there are at most `capacity`.
Value positions_where(Call& call, const Value& mask, int64_t capacity) {
  const std::optional<Tensor> known = call.known(mask);
  if (!known) return filter(call.graph(), {}, mask.size(), capacity, [&](const Indices& at) { return mask.at(at); });
  Integers positions;
  for (int64_t place = 0; const int64_t holds : known->to_integers()) {
    if (holds != 0) positions.push_back(place);
    ++place;
  }
  return ir::constant(call.graph(), Tensor::of(DType::I64, {std::ssize(positions)}, positions));
}

Value nonzero_offsets(Call& call, const Value& x) {
  auto& selections = call.translation().selections;
  if (!selections.contains(x.id))
    selections[x.id] = positions_where(call, flat(cast(x, DType::Bool)), x.size().bound());
  return selections.at(x.id);
}

// The coordinate along `axis` of a flat offset into `shape`.
Expr coordinate(const Expr& offset, const Sizes& shape, size_t axis) {
  return binary(Op::Rem, offset / ir::position(shape.strides()[axis]), ir::position(shape[axis]));
}

Results non_zero(Call& call) {
  const Value x = call.input(0);
  const Value offsets = nonzero_offsets(call, x);
  std::vector<Value> rows;
  for (int axis = 0; axis < x.rank(); ++axis) {
    rows.push_back(each(offsets, [&](const Expr& offset) { return coordinate(offset, x.shape(), axis); }));
  }
  return x.rank() > 0 ? stack(rows, 0) : filled(call.graph(), {0, offsets.size()}, ir::literal(DType::I64, 0));
}

Value rows_at(const Value& x, int axis, const Value& positions) {
  Sizes shape = x.shape();
  shape[axis] = positions.size();
  return ir::map(*x.graph, shape, x.dtype(), [&](Indices at) {
    at[axis] = lookup(positions.at({at[axis]}), x.shape()[axis]);
    return x.at(at);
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
  return rows_at(x, axis, nonzero_offsets(call, slice(condition, 0, 0, smaller(condition.size(), x.shape()[axis]))));
}

Size top_count(Call& call, const Size& extent) {
  if (call.opset() < 10 || call.known(call.input(1))) {
    const int64_t count = call.opset() < 10 ? call.integer("k") : call.known_integer(1);
    return demand_at_most(call.graph(), count, extent, "k and the size of its axis must be in rising order")
               ? smaller(count, extent)
               : Size(count);
  }
  const Expr count = only_element(call.checked(call.input(1), {0, extent}, "k"));
  return smaller(call.size_of(binary(Op::Min, binary(Op::Max, count, 0), ir::position(extent)), "k"), extent);
}

Results top_k(Call& call) {
  call.ignore({"sorted"});  // they always are
  const Value x = call.input(0);
  const int axis = resolve_axis(call.integer("axis", -1), x.rank());
  const Value positions = ir::sort(x, axis, top_count(call, x.shape()[axis]), call.flag("largest", true));
  return std::vector{elements_at(x, axis, positions), positions};
}

// `rows` is a matrix. One stable sort for each column, from the last, puts them in lexicographic order.
Value lexicographic_order(Call& call, const Value& rows) {
  const Size count = rows.shape()[0];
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
      filled(*values.graph, {values.size()}, ir::literal(DType::I64, 0)), values,
      [&](const Indices& at) { return positions.at(at); }, kind);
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
  const Size count = x.shape()[axis];
  const Value rows =
      reshape(moved_axis(x, axis, 0), {count, size_between(x, 0, axis) * size_between(x, axis + 1, x.rank())});
  const Value order = lexicographic_order(call, rows);
  const Value first = first_occurrences(rows, order);
  const Value candidates = call.flag("sorted", true) ? order : counting(call.graph(), count);
  const Value is_first = each(Op::Equal, rows_at(first, 0, candidates), candidates);
  const Value slots = each(ir::scan(cast(is_first, DType::I64), Combine::Sum, 0), [](const Expr& n) { return n - 1; });
  const Value inverse = rows_at(placed(slots, candidates), 0, first);
  const Value repeats = placed(filled(call.graph(), {count}, ir::literal(DType::I64, 1)), first, Combine::Sum);
  const Value chosen = rows_at(candidates, 0, positions_where(call, is_first, count.bound()));
  return std::vector{rows_at(x, axis, chosen), chosen, inverse, rows_at(repeats, 0, chosen)};
}

// Each row's boxes in the given order, as [rows, N] tensors of their low and high ends along the two image axes.
struct SortedBoxes {
  std::array<Value, 2> low;
  std::array<Value, 2> high;

  SortedBoxes(const Value& boxes, const Value& order, const Size& classes, bool centred) {
    for (const int axis : {0, 1}) {
      const auto end = [&](Op op, double half) {
        return ir::map(*boxes.graph, order.shape(), boxes.dtype(), [&](const Indices& at) {
          const auto field = [&](int i) {
            return boxes.at({at[0] / classes, lookup(order.at(at), boxes.shape()[1]), i});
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

// The positions of each row's boxes that pass the score threshold, best first. A row with fewer than others ends in -1.
Value candidates_in_order(Call& call, const Value& scores) {
  const Sizes& shape = scores.shape();
  if (!call.has_input(4) || scores.size() == 0) return ir::sort(scores, 1, shape[1], true);
  const Expr threshold = only_element(call.input(4));
  const Value passing = filter(call.graph(), {shape[0]}, shape[1], shape[1].bound(),
                               [&](const Indices& at) { return threshold < scores.at(at); });
  const Value keys = each(passing, elements_at(scores, 1, passing), [](const Expr& place, const Expr& score) {
    return select(place < 0, identity_of(Combine::Max, score->dtype), score);
  });
  return elements_at(passing, 1, ir::sort(keys, 1, keys.shape()[1], true));
}

// Whether each of the sorted boxes survives. A limit that is not known is applied afterwards.
Value survivors(Call& call, const Value& order, const SortedBoxes& boxes, int64_t limit) {
  const Expr threshold = call.has_input(3) ? only_element(call.input(3)) : ir::literal(boxes.low[0].dtype(), 0);
  const Value kept = ir::suppress(
      each(order, [](const Expr& place) { return 0 <= place; }), limit,
      [&](const Indices& at) { return threshold < boxes.intersection_over_union({at[0], at[1]}, {at[0], at[2]}); });
  if (!call.has_input(2) || call.known(call.input(2))) return kept;
  return each(kept, ir::scan(cast(kept, DType::I64), Combine::Sum, 1), [&](const Expr& is_kept, const Expr& count) {
    return binary(Op::And, is_kept, count <= only_element(call.input(2)));
  });
}

Results non_max_suppression(Call& call) {
  const Value boxes = require_float(call.input(0));
  const Value scores = call.input(1);
  const Sizes& shape = scores.shape();
  if (scores.rank() != 3 || !demand_equal(call.graph(), boxes.shape(), Sizes{shape[0], shape[2], 4})) {
    reject("boxes of shape {} do not fit scores of shape {}", to_string(boxes.shape()), to_string(shape));
  }
  call.optional_input(4);
  int64_t limit = call.has_input(2) ? shape[2].bound() : 0;
  if (call.has_input(2) && call.known(call.input(2))) limit = std::clamp<int64_t>(call.known_integer(2), 0, limit);

  const Size rows = shape[0] * shape[1];
  const Value order = candidates_in_order(call, reshape(scores, {rows, shape[2]}));
  const SortedBoxes sorted(boxes, order, shape[1], call.flag("center_point_box"));
  const Value offsets = positions_where(call, flat(survivors(call, order, sorted, limit)), rows.bound() * limit);
  const auto column = [&](int axis) {
    return each(offsets,
                [&](const Expr& offset) { return coordinate(offset, {shape[0], shape[1], order.shape()[1]}, axis); });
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
