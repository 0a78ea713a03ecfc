#include "compiler/backends/cpu/vector_printer.h"

#include <algorithm>
#include <cmath>

#include "compiler/ir/rewrite.h"

namespace camber::codegen {
namespace {

using namespace ir;

constexpr AxisSet kLaneOnly = AxisSet{1} << kLaneAxis;

std::string_view vector_type(const Expr& expr) {
  return expr->dtype == DType::Bool || expr->dtype == DType::I32 ? "Mask" : "Vec";
}

bool is_small_integer(DType type) { return has_lanes(type) && size_of(type) <= 2; }

// Whether a float has no fraction.
bool is_whole(const Expr& value) {
  if (value->op == Op::Literal) return std::trunc(std::get<double>(value->literal)) == std::get<double>(value->literal);
  if (value->op == Op::Cast) return is_integer(value->arguments[0]->dtype);
  if (value->op == Op::Add || value->op == Op::Sub || value->op == Op::Min || value->op == Op::Max)
    return std::ranges::all_of(value->arguments, is_whole);
  return value->op == Op::Round || value->op == Op::Floor || value->op == Op::Ceil;
}

// uint8(round(steps) + zero), which ends a quantised layer.
struct Level {
  Expr steps;
  int zero = 0;
};

std::optional<Level> as_level(const Expr& value) {
  if (value->op != Op::Cast || value->dtype != DType::U8 || value->arguments[0]->dtype != DType::F32)
    return std::nullopt;
  const Expr& sum = value->arguments[0];
  const bool is_shifted = sum->op == Op::Add && sum->arguments[1]->op == Op::Literal;
  const Expr& rounded = is_shifted ? sum->arguments[0] : sum;
  const double zero = is_shifted ? std::get<double>(sum->arguments[1]->literal) : 0;
  if (rounded->op != Op::Round || zero != std::clamp(std::trunc(zero), 0.0, 255.0)) return std::nullopt;
  return Level{rounded->arguments[0], static_cast<int>(zero)};
}

// An offset as a part that all lanes share, plus a number for each lane that is known now.
struct LaneOffsets {
  Index shared;
  std::vector<int64_t> own;

  bool contiguous() const {
    return std::ranges::adjacent_find(own, [](int64_t a, int64_t b) { return b != a + 1; }) == own.end();
  }
};

std::optional<LaneOffsets> separate_lanes(const Index& offset, int64_t lane_count) {
  std::vector<Term> varying;
  std::ranges::copy_if(offset.terms(), std::back_inserter(varying),
                       [](const Term& term) { return (term.atom->axes & kLaneOnly) != 0; });
  const Index pattern = Index::sum(0, std::move(varying));
  LaneOffsets offsets{.shared = offset - pattern};
  for (int64_t lane = 0; lane < lane_count; ++lane) {
    const Expr own = substitute_axis(position(pattern), kLaneAxis, lane);
    if (own->op != Op::Literal) return std::nullopt;
    offsets.own.push_back(std::get<int64_t>(own->literal));
  }
  const int64_t first = offsets.own.front();
  offsets.shared = offsets.shared + first;
  for (int64_t& own : offsets.own) own -= first;
  return offsets;
}

}  // namespace

Expr with_vector_accumulator(const Expr& expr, const Index& lane) {
  return replace_reads(expr, [&](const Expr& read) {
    return read->op == Op::Accumulator ? load(kAccumulatorLanes, read->dtype, lane) : read;
  });
}

bool computes_in_floats(const Expr& expr) {
  return std::ranges::any_of(parts_of(expr),
                             [](const Expr& part) { return part->dtype == DType::F32 && part->axes != 0; });
}

std::string VectorPrinter::print(const Expr& expr) {
  if (!expr->uses(kLaneAxis)) {
    if (expr->dtype == DType::I32) return formatted("Mask({})", scalars_.print(expr));
    return formatted(fmt::runtime(expr->dtype == DType::Bool ? "Mask(-(i32){})" : "splat({})"), scalars_.print(expr));
  }
  if (expr->source == kAccumulatorLanes) return "acc";
  return out_.once(expr->fingerprint.with(kLaneAxis), [&] { return print_varying(expr); });
}

std::string VectorPrinter::print_varying(const Expr& expr) {
  const std::string_view type = vector_type(expr);
  if (is_branch(expr) && !expr->arguments[0]->uses(kLaneAxis)) {
    return scalars_.print_branch(expr, type, [&](const Expr& side) { return print(side); });
  }
  if (expr->op != Op::Select || expr->arguments[0]->op != Op::InRange) {
    if (const std::optional<std::string> text = print_operation(expr)) return out_.define(type, *text);
  }
  std::string name = out_.fresh_name();
  out_.line("{} {} = 0;", type, name);
  const std::string_view to_mask = expr->dtype == DType::Bool ? "-(i32)" : "";
  for_each_lane([&] { out_.line("{}[lane] = {}{};", name, to_mask, scalars_.print(expr)); });
  return name;
}

std::optional<std::string> VectorPrinter::print_load(const Expr& read, DType wanted) {
  const std::optional<LaneOffsets> offsets = separate_lanes(read->index, lane_count_);
  if (!offsets) return std::nullopt;
  const std::string how = offsets->contiguous() ? "load" : formatted("gather<{}>", joined(offsets->own));
  const std::string shared = scalars_.print(offsets->shared);
  return formatted(fmt::runtime(wanted == DType::I32 ? "words_of({}((const f32*){} + ({}), {}))" : "{}({} + ({}), {})"),
                   how, scalars_.pointer_to(read->source), shared, lanes_);
}

std::optional<std::string> VectorPrinter::print_cast(const Expr& cast) {
  const Expr& value = cast->arguments[0];
  const DType from = value->dtype;
  const DType to = cast->dtype;
  if (to == DType::F32 && value->op == Op::Load && value->source != kAccumulatorLanes)
    return from == DType::Bool ? std::nullopt : print_load(value, to);
  if (to == DType::F32 && has_lanes(from))
    return from == DType::I32 ? formatted("to_floats<i32>({})", print(value)) : print(value);
  if (to == DType::I32 && is_small_integer(from)) return formatted("__builtin_convertvector({}, Mask)", print(value));
  if (from == DType::F32 && to == DType::I32) return formatted("saturate_to_words({})", print(value));
  if (from != DType::F32 || !is_small_integer(to)) return std::nullopt;
  // Only the unsigned types' bound turns -0 into 0.
  const std::string bounded = formatted("saturate_lanes<{}>({})", element_type(to), print(value));
  return is_whole(value) && is_unsigned(to) ? bounded : formatted("truncate({})", bounded);
}

std::optional<std::string> VectorPrinter::print_operation(const Expr& expr) {
  if (expr->op == Op::Load) return has_lanes(expr->dtype) ? print_load(expr, expr->dtype) : std::nullopt;
  if (expr->arguments.empty()) return std::nullopt;
  if (expr->op == Op::Cast) return print_cast(expr);
  const Expr& last = expr->arguments.back();
  const bool is_bitwise = expr->op == Op::Not || expr->op == Op::And || expr->op == Op::Or;
  const bool wraps = expr->op == Op::Add || expr->op == Op::Sub || expr->op == Op::Mul;
  const bool on_masks =
      (last->dtype == DType::Bool && is_bitwise) || (last->dtype == DType::I32 && (is_bitwise || wraps));
  const bool on_floats = last->dtype == DType::F32 && !is_host_function(expr->op, DType::F32);
  if (!on_masks && !on_floats) return std::nullopt;
  std::vector<std::string> arguments;
  arguments.reserve(expr->arguments.size());
  for (const Expr& argument : expr->arguments) arguments.push_back(print(argument));
  return spell(expr->op, on_masks ? DType::I32 : DType::F32, arguments);
}

void VectorPrinter::store(const std::string& pointer, const Index& offset, const Expr& value) {
  const std::optional<LaneOffsets> offsets = separate_lanes(offset, lane_count_);
  if (has_lanes(value->dtype) && offsets && offsets->contiguous()) {
    const std::optional<Level> level = as_level(value);
    const std::string vector =
        level ? formatted("nearest_level({}, {})", print(level->steps), level->zero) : print(value);
    out_.line(fmt::runtime(value->dtype == DType::I32 ? "store((f32*){} + ({}), bits_of({}), {});"
                                                      : "store({} + ({}), {}, {});"),
              pointer, scalars_.print(offsets->shared), vector, lanes_);
    return;
  }
  for_each_lane([&] {
    const std::string element = scalars_.print(value);
    out_.line("{}[{}] = {};", pointer, scalars_.print(offset), element);
  });
}

void VectorPrinter::for_each_lane(const std::function<void()>& body) {
  out_.block(formatted("for (long lane = 0; lane < {}.count(); ++lane)", lanes_), body);
}

}  // namespace camber::codegen
