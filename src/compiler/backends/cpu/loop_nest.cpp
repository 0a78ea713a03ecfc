#include "compiler/backends/cpu/loop_nest.h"

#include <cmath>
#include <set>

#include "compiler/backends/cpu/vector_printer.h"
#include "compiler/ir/access.h"
#include "compiler/ir/reductions.h"
#include "compiler/ir/rewrite.h"

namespace camber::codegen {
namespace {

using namespace ir;

constexpr int64_t kMaxPieces = 96;     // copies of the loop body that cutting may make
constexpr int64_t kMaxSerialSum = 32;  // longer sums are made in chunks, which keeps their rounding error small

LoopNest rewritten(LoopNest nest, const std::function<Expr(const Expr&)>& rewrite) {
  const Expr offset = rewrite(position(nest.offset));
  nest.offset = offset->op == Op::Literal ? Index(std::get<int64_t>(offset->literal)) : offset->index;
  for (Expr& result : nest.results) result = rewrite(result);
  if (nest.term) nest.term = rewrite(nest.term);
  return nest;
}

LoopNest with_axis(LoopNest nest, int axis, const Index& value) {
  return rewritten(std::move(nest), [&](const Expr& expr) { return substitute_axis(expr, axis, value); });
}

std::vector<Expr> parts_of(const LoopNest& nest) {
  std::vector<Expr> parts;
  for (const Expr& result : nest.results) std::ranges::copy(ir::parts_of(result), std::back_inserter(parts));
  parts.push_back(position(nest.offset));
  if (nest.term) std::ranges::copy(ir::parts_of(nest.term), std::back_inserter(parts));
  return parts;
}

int division_count(const LoopNest& nest) {
  int count = 0;
  for (const Expr& part : parts_of(nest)) {
    for_each_atom(part->index, [&](const Atom& atom) { count += atom.is_irregular() ? 1 : 0; });
  }
  return count;
}

// The last axis in [first, end) with more than one position, or -1.
int last_moving_axis(const LoopNest& nest, int first, int end) {
  while (end > first && nest.extents[end - 1] == 1) --end;
  return end > first ? end - 1 : -1;
}

void merge_axes(LoopNest& nest, int first, int end) {
  int inner = last_moving_axis(nest, first, end);
  for (int outer = last_moving_axis(nest, first, inner); outer >= 0; outer = last_moving_axis(nest, first, outer)) {
    const Size size = nest.extents[inner];
    const Index both = Index::axis(inner, nest.extents[outer] * size);
    LoopNest merged = with_axis(with_axis(nest, inner, both % size), outer, both / size);
    if (division_count(merged) > division_count(nest)) {
      inner = outer;
      continue;
    }
    merged.extents[inner] = size * std::exchange(merged.extents[outer], 1);
    nest = std::move(merged);
  }
}

void for_each_test(const LoopNest& nest, const std::function<void(const Index& tested, const Size& limit)>& visit) {
  for (const Expr& part : parts_of(nest)) {
    if (part->op == Op::InRange) visit(part->index, part->extent);
    for_each_atom(part->index, [&](const Atom& atom) {
      if (atom.kind == Atom::Kind::Clamp) visit(atom.inner, atom.size);
    });
  }
}

// Some consecutive positions of an axis, and the nest as it is there.
struct Piece {
  Size start;
  Size count;
  LoopNest nest;
};

// Cuts the axis wherever a range test or a clamp starts or stops being idle. The ranges of the pieces then show it.
std::vector<Piece> constant_pieces(const LoopNest& nest, int axis) {
  const int64_t extent = nest.extents[axis];
  std::set<int64_t> cuts = {0, extent};
  for_each_test(nest, [&](const Index& tested, const Size& limit) {
    const int64_t stride = tested.stride(axis).value_or(0);
    if (stride == 0 || !limit.is_constant()) return;
    const Index rising = stride > 0 ? tested : limit - 1 - tested;
    const int64_t step = std::abs(stride);
    const Interval rest = (rising - Index::axis(axis, extent) * step).range();
    const int64_t first = divide_up(std::max<int64_t>(-rest.min, 0), step);
    const int64_t end = std::min(divide_up(std::max<int64_t>(limit - rest.max, 0), step), extent);
    if (first < end) cuts.insert({first, end});
  });
  std::vector<Piece> pieces;
  for (auto start = cuts.begin(), end = std::next(start); end != cuts.end(); start = end++)
    pieces.push_back({*start, *end - *start, nest});
  return pieces;
}

// An axis of run-time length has an interior, where the tests that guard a narrow border all hold.
std::vector<Piece> border_pieces(const LoopNest& nest, int axis) {
  constexpr int64_t kWidestBorder = 64;
  const Size extent = nest.extents[axis];
  int64_t first = 0;
  Size end = extent;
  LoopNest interior = nest;
  bool has_tests = false;
  for_each_test(nest, [&](const Index& tested, const Size& limit) {
    const int64_t step = tested.stride(axis).value_or(0);
    const Expr test = in_range(tested, limit);
    if (step <= 0 || test->op != Op::InRange) return;
    const Index rest = tested - Index::axis(axis, extent) * step;
    const int64_t border = divide_up(std::max<int64_t>(-rest.least().range().min, 0), step);
    if (rest.uses(axis) || border > kWidestBorder) return;
    first = std::max(first, border);
    end = smaller(end, divide_up(limit - rest.greatest(), step));
    interior = rewritten(std::move(interior), [&](const Expr& expr) { return taking_as_true(expr, test); });
    has_tests = true;
  });
  if (!has_tests) return {{0, extent, nest}};
  const Size tail = larger(end, smaller(first, extent));
  return {{0, smaller(first, extent), nest}, {first, larger(end - first, 0), interior}, {tail, extent - tail, nest}};
}

int choose_vector_axis(const Graph& graph, const LoopNest& nest) {
  const int result_axis = last_moving_axis(nest, nest.first_loop, nest.first_reduced);
  const Expr& value = nest.term ? nest.term : nest.results[0];
  const bool quantises = !nest.term && has_lanes(value->dtype) && computes_in_floats(value);
  if (value->dtype != DType::F32 && !quantises) return -1;
  const int reduced_axis = last_moving_axis(nest, nest.first_reduced, static_cast<int>(nest.extents.size()));
  if (reduced_axis < 0 || result_axis < 0) return std::max(result_axis, reduced_axis);
  const Expr source = principal_load(graph, nest.term);
  return source && source->index.stride(reduced_axis) == 1 && nest.extents[reduced_axis].bound() >= 4 ? reduced_axis
                                                                                                      : result_axis;
}

class LoopWriter {
 public:
  LoopWriter(ScalarPrinter& printer, int64_t lanes, int vector_axis)
      : printer_(printer), out_(printer.out()), lanes_(lanes), vector_axis_(vector_axis) {}

  void write(const LoopNest& nest, int axis, int64_t pieces_left, const Size& lanes_used) {
    while (axis < nest.first_reduced && nest.extents[axis] == 1) ++axis;
    if (axis == nest.first_reduced) return write_element(nest, lanes_used);

    std::vector<Piece> pieces = (nest.extents[axis].is_constant() ? constant_pieces : border_pieces)(nest, axis);
    std::erase_if(pieces, [](const Piece& piece) { return piece.count.bound() <= 0; });
    if (std::ssize(pieces) > pieces_left) pieces = {{0, nest.extents[axis], nest}};
    pieces_left /= std::ssize(pieces);
    for (const Piece& piece : pieces) {
      for (const Stretch& stretch : stretches(axis, piece.start, piece.count)) {
        LoopNest inner = with_axis(piece.nest, axis, stretch.position);
        // Tasks share the outermost loop that is long enough, or else the last.
        const bool shared =
            stretch.trips.typical() >= nest.tasks.typical() || last_moving_axis(nest, axis + 1, nest.first_reduced) < 0;
        if (shared) inner.tasks = 1;
        out_.block(loop_header(axis, stretch.trips, shared ? nest.tasks : Size(1)),
                   [&] { write(inner, axis + 1, pieces_left, stretch.lanes); });
      }
    }
  }

 private:
  // One loop. `lanes` is zero unless it is vectorised.
  struct Stretch {
    Index position;
    Size trips;
    Size lanes;
  };

  std::vector<Stretch> stretches(int axis, const Size& start, const Size& count) const {
    if (axis != vector_axis_) return {{Index::axis(axis, count) + start, count, 0}};
    const Size whole = count / lanes_;
    const Size rest = count % lanes_;
    std::vector<Stretch> loops;
    if (whole.bound() > 0)
      loops.push_back({Index::axis(axis, whole) * lanes_ + Index::axis(kLaneAxis, lanes_) + start, whole, lanes_});
    if (rest.bound() > 0) loops.push_back({lane(rest) + (start + whole * lanes_), smaller(rest, 1), rest});
    return loops;
  }

  // Which has a vector's range if a step decides how many are used, since a load then takes a whole vector's pattern.
  Index lane(const Size& lanes_used) const { return Index::axis(kLaneAxis, width_of(lanes_used)); }
  int64_t width_of(const Size& lanes_used) const {
    return lanes_used.is_constant() ? lanes_used.coefficient() : lanes_;
  }

  std::string spell_lanes(const Size& lanes_used) const {
    return formatted(fmt::runtime(lanes_used.is_constant() ? "Lanes<{}>()" : "SomeLanes{{{}}}"),
                     printer_.print_size(lanes_used));
  }

  static std::string loop_header(int axis, const std::string& first, const std::string& end) {
    return formatted("for (long {0} = {1}; {0} < {2}; ++{0})", axis_name(axis), first, end);
  }

  std::string loop_header(int axis, const Size& trips, const Size& tasks) const {
    const std::string count = printer_.print_size(trips);
    if (tasks == 1) return trips == 1 ? "" : loop_header(axis, "0", count);
    const std::string among = printer_.print_size(tasks);
    return formatted(
        "for (long {0} = share({1}, task, {2}), {0}_end = share({1}, task + 1, {2}); {0} < {0}_end; ++{0})",
        axis_name(axis), count, among);
  }

  VectorPrinter vectors(const Size& lanes_used) const {
    return {printer_, width_of(lanes_used), spell_lanes(lanes_used)};
  }

  // A reduction of two values sweeps its terms twice, and the second sweep finds them in the cache.
  void write_element(const LoopNest& nest, const Size& lanes_used) {
    if (!nest.term) return write_result(nest, 0, lanes_used);
    const std::string total = write_sweep(nest, lanes_used);
    const Size count = nest.extents.from(nest.first_reduced).count();
    out_.line("const auto acc = {}{};", total,
              nest.kind == Reduce::Kind::Moments ? " / (f32)" + printer_.print_size(count) : "");
    out_.block("", [&] { write_result(nest, 0, lanes_used); });
    if (!has_two_values(nest.kind)) return;
    LoopNest second = nest;
    second.kind = Reduce::Kind::Sum;
    second.term = spread_of(nest.kind, nest.term, in_lanes(accumulator(DType::F32), lanes_used));
    const std::string spread = write_sweep(second, lanes_used);
    out_.block("", [&] {
      out_.line("const auto acc = {};", spread);
      write_result(nest, 1, lanes_used);
    });
  }

  Expr in_lanes(const Expr& expr, const Size& lanes_used) const {
    return lanes_used != 0 ? with_vector_accumulator(expr, lane(lanes_used)) : expr;
  }

  void write_result(const LoopNest& nest, int64_t number, const Size& lanes_used) {
    const Expr result = nest.term ? in_lanes(nest.results[number], lanes_used) : nest.results[number];
    if (lanes_used != 0) return vectors(lanes_used).store(nest.pointer, nest.offset + number, result);
    const std::string value = printer_.print(result);
    out_.line("{}[{}] = {};", nest.pointer, printer_.print(nest.offset + number), value);
  }

  std::string write_sweep(const LoopNest& nest, const Size& lanes_used) {
    std::string total = write_reduction(nest, nest.first_reduced, lanes_used);
    if (vector_axis_ < nest.first_reduced) return total;
    const std::string combined = spell(combiner_of(nest.kind), DType::F32, {"a", "b"});
    return formatted("fold_lanes({}, [](Vec a, Vec b) {{ return {}; }})", total, combined);
  }

  // Declares a total, lets `add_terms` add to it, and gives its name.
  using Add = std::function<void(const std::string& term)>;
  std::string write_total(const LoopNest& nest, const std::function<void(const Add&)>& add_terms) {
    const DType type = nest.term->dtype;
    std::string total = out_.fresh_name();
    out_.line("{} {} = {};", vector_axis_ >= 0 ? "Vec" : value_type(type), total,
              printer_.print(identity_of(nest.kind, type)));
    add_terms([&](const std::string& term) {
      out_.line("{} = {};", total, spell(combiner_of(nest.kind), type, {total, term}));
    });
    return total;
  }

  std::string write_reduction(const LoopNest& nest, int axis, const Size& lanes_used) {
    while (axis < std::ssize(nest.extents) && nest.extents[axis] == 1) ++axis;
    if (axis == std::ssize(nest.extents)) return write_term(nest, lanes_used);
    return write_total(nest, [&](const Add& add) {
      for (const Stretch& stretch : stretches(axis, 0, nest.extents[axis])) {
        for (const auto& [part, trips] : in_fours(with_axis(nest, axis, stretch.position), axis, stretch)) {
          const auto term = [&] {
            return write_reduction(part, axis + 1, stretch.lanes == 0 ? lanes_used : stretch.lanes);
          };
          if (trips.bound() <= kMaxSerialSum) {
            out_.block(loop_header(axis, trips, 1), [&] { add(term()); });
          } else {
            write_in_chunks(nest, axis, trips, term, add);
          }
        }
      }
    });
  }

  // A long innermost loop combines four terms before it touches the total, whose latency would otherwise set the pace.
  static std::vector<std::pair<LoopNest, Size>> in_fours(const LoopNest& nest, int axis, const Stretch& stretch) {
    const bool is_innermost = last_moving_axis(nest, axis + 1, static_cast<int>(nest.extents.size())) < 0;
    if (!is_innermost || stretch.trips.bound() < 16) return {{nest, stretch.trips}};
    const Size fours = stretch.trips / 4;
    const Size rest = stretch.trips % 4;
    const auto term = [&](int64_t k) { return substitute_axis(nest.term, axis, Index::axis(axis, fours) * 4 + k); };
    const auto combine = [&](const Expr& a, const Expr& b) { return apply(combiner_of(nest.kind), {a, b}); };
    std::vector<std::pair<LoopNest, Size>> parts = {{nest, fours}};
    parts[0].first.term = combine(combine(term(0), term(1)), combine(term(2), term(3)));
    if (rest != 0) parts.emplace_back(with_axis(nest, axis, Index::axis(axis, rest) + 4 * fours), rest);
    return parts;
  }

  // Alike terms all round the same way, so the error grows with a chunk's length plus the number of chunks.
  void write_in_chunks(const LoopNest& nest, int axis, const Size& trips, const std::function<std::string()>& term,
                       const Add& add) {
    const int64_t length = std::max(kMaxSerialSum, static_cast<int64_t>(std::sqrt(trips.bound())));
    const std::string count = printer_.print_size(trips);
    const std::string first = out_.fresh_name();
    const std::string end = formatted("min<long>({} + {}, {})", first, length, count);
    out_.block(formatted("for (long {0} = 0; {0} < {1}; {0} += {2})", first, count, length), [&] {
      add(write_total(nest, [&](const Add& add_to_chunk) {
        out_.block(loop_header(axis, first, end), [&] { add_to_chunk(term()); });
      }));
    });
  }

  std::string write_term(const LoopNest& nest, const Size& lanes_used) {
    if (lanes_used == 0) return printer_.print(nest.term);
    std::string term = vectors(lanes_used).print(nest.term);
    if (vector_axis_ < nest.first_reduced || lanes_used == lanes_) return term;
    return formatted("fill_unused({}, {}, {})", term, spell_lanes(lanes_used),
                     printer_.print(identity_of(nest.kind, DType::F32)));
  }

  ScalarPrinter& printer_;
  SourceWriter& out_;
  int64_t lanes_;
  int vector_axis_;
};

}  // namespace

void write_loops(LoopNest nest, int64_t lanes, ScalarPrinter& printer) {
  ensure(nest.extents.size() < kLaneAxis, "the lane axis is free");
  merge_axes(nest, nest.first_loop, nest.first_reduced);
  merge_axes(nest, nest.first_reduced, static_cast<int>(nest.extents.size()));
  LoopWriter(printer, lanes, choose_vector_axis(printer.graph(), nest)).write(nest, nest.first_loop, kMaxPieces, 0);
}

}  // namespace camber::codegen
