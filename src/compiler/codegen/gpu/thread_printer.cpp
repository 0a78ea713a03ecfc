#include "compiler/codegen/gpu/thread_printer.h"

#include <algorithm>
#include <limits>

#include "compiler/codegen/gpu/grid.h"
#include "compiler/ir/access.h"
#include "compiler/ir/rewrite.h"

namespace camber::codegen {
namespace {

using namespace ir;

constexpr int64_t kMaxInt = std::numeric_limits<int32_t>::max();

// Keeps what is remembered about one expression apart.
enum Memo : uint8_t { kAddress = 1, kVector, kFloat16, kAtom };

std::string_view variable_of(int axis) {
  ensure(axis >= kBlockAxis && axis <= kInnerAxis, "a thread's indices use only its own variables");
  return std::array<std::string_view, 4>{"block", "thread", "outer", "inner"}[axis - kBlockAxis];
}

// Whatever the order in which its terms are added.
bool fits_int(const Index& index) {
  double bound = std::abs(static_cast<double>(index.constant()));
  for (const Term& term : index.terms()) {
    bound += std::abs(static_cast<double>(term.coefficient)) * static_cast<double>(term.atom->range.max);
  }
  return bound <= kMaxInt;
}

// In the order of their first use.
void collect_accesses(const Expr& expr, std::set<Fingerprint>& seen, std::vector<Expr>& accesses) {
  if (!seen.insert(expr->fingerprint).second) return;
  if (as_access(expr)) return accesses.push_back(expr);
  for (const Expr& argument : expr->arguments) collect_accesses(argument, seen, accesses);
}

std::vector<Expr> accesses_in(std::span<const Expr> exprs) {
  std::set<Fingerprint> seen;
  std::vector<Expr> accesses;
  for (const Expr& expr : exprs) collect_accesses(expr, seen, accesses);
  return accesses;
}

bool needs_another_value(const Expr& access) {
  return std::ranges::count_if(parts_of(access), [](const Expr& part) {
           return part->op == Op::Load || part->op == Op::Accumulator;
         }) > 1;
}

}  // namespace

Storage ThreadPrinter::storage_of(NodeId id) const {
  if (const auto found = placed_.find(id); found != placed_.end()) return found->second;
  return {"", storage_type(graph()[id]), element_count(graph()[id].shape)};
}

Expr ThreadPrinter::prepared(const Expr& expr) {
  const Expr result = predicated(expr, [&](const Expr& read) {
    return read->source != kAccumulatorLanes && !read->index.range().within(storage_of(read->source).size);
  });
  for (const Expr& access : accesses_in({&result, 1})) vectors_.add(*as_access(access));
  return result;
}

void ThreadPrinter::load_early(std::span<const Expr> exprs, bool only_constants) {
  for (const Expr& expr : accesses_in(exprs)) {
    const Access access = *as_access(expr);
    if (needs_another_value(expr) || access.source == kPartialSums) continue;
    if (!only_constants || graph()[access.source].is<Constant>()) print_stored(access);
  }
}

// Of the vector in which the access has this lane. Its neighbours share one pointer, and differ by an immediate.
std::string ThreadPrinter::address_of(const Access& access, int64_t lane) {
  const Index base = access.base();
  const std::string pointer = out().once(base.fingerprint().with(access.source).with(kAddress), [&] {
    const std::string start =
        placed_.contains(access.source) ? placed_[access.source].pointer : pointer_to(access.source);
    return base.is_constant() ? start : out().define("auto", formatted("{} + ({})", start, print(base)));
  });
  const int64_t distance = access.offset.constant() - lane;
  return distance == 0 ? pointer : formatted("{} + {}", pointer, distance);
}

std::string ThreadPrinter::print_stored(const Access& access) {
  const VectorFinder::Place place = vectors_.place_of(access, storage_of(access.source).type);
  const Fingerprint key = access.neighbourhood().with(access.offset.constant() - place.lane).with(place.width);
  const std::string vector = out().once(key.with(kVector), [&] {
    const std::string address = address_of(access, place.lane);
    const std::string guards = joined(access.guards, " & ", [&](const Expr& guard) { return print(guard); });
    return out().define("auto",
                        formatted("load<{}>({}{}{})", place.width, address, guards.empty() ? "" : ", ", guards));
  });
  return formatted("{}[{}]", vector, place.lane);
}

std::string ThreadPrinter::spell_operation(Op op, DType type, const std::vector<std::string>& arguments) const {
  const bool wraps = is_integer(type) && (op == Op::Add || op == Op::Sub || op == Op::Mul || op == Op::Neg);
  if (wraps || is_host_function(op, type)) return formatted("{}({})", name_of(op), joined(arguments));
  return spell(op, type, arguments);
}

std::string ThreadPrinter::print(const Expr& expr) {
  if (expr->op == Op::Literal || expr->op == Op::Accumulator) return ScalarPrinter::print(expr);
  return out().once(expr->fingerprint, [&] {
    std::string value;
    if (const std::optional<Access> access = as_access(expr)) {
      value = print_stored(*access);
      if (storage_of(access->source).type == DType::F16) value = formatted("widen({})", value);
    } else if (expr->op >= Op::Select) {
      std::vector<std::string> arguments;
      for (const Expr& argument : expr->arguments) arguments.push_back(print(argument));
      value = spell_operation(expr->op, expr->arguments.back()->dtype, arguments);
    } else {
      value = print_operation(expr);
    }
    return out().define(value_type(expr->dtype), value);
  });
}

std::string ThreadPrinter::print_float16(const Expr& expr) {
  if (expr == literal(DType::F32, 0)) return "(f16)0";
  const std::optional<Access> access = as_access(expr);
  if (access && storage_of(access->source).type == DType::F16) return print_stored(*access);
  return out().once(expr->fingerprint.with(kFloat16), [&] {
    if (access || expr->op != Op::Select) return out().define("f16", formatted("narrow({})", print(expr)));
    return out().define("f16", spell(Op::Select, DType::F16,
                                     {print(expr->arguments[0]), print_float16(expr->arguments[1]),
                                      print_float16(expr->arguments[2])}));
  });
}

std::string ThreadPrinter::print_atom(const Atom& atom, const Index& sum) {
  const std::string name = atom.kind == Atom::Kind::Axis
                               ? std::string(variable_of(atom.axis))
                               : out().once(atom.fingerprint.with(kAtom), [&] {
                                   const std::string value = ScalarPrinter::print_atom(atom, sum);
                                   return out().define(atom.range.max <= kMaxInt ? "int" : "long", value);
                                 });
  return fits_int(sum) ? name : "(long)" + name;
}

void ThreadPrinter::store(NodeId target, std::span<const Assignment> assignments) {
  VectorFinder vectors;
  std::map<Fingerprint, std::string> values;
  for (const auto& [offset, value] : assignments) {
    vectors.add({target, offset});
    values[offset.fingerprint()] = value;
  }
  const DType type = storage_of(target).type;
  for (const Assignment& assignment : assignments) {
    const Access access{target, assignment.offset};
    const auto [width, lane] = vectors.place_of(access, type);
    if (lane > 0) continue;
    std::vector<std::string> lanes;
    for (int64_t next = 0; next < width; ++next) {
      const std::string& value = values[(access.offset + next).fingerprint()];
      lanes.push_back(type == DType::F16 ? formatted("narrow({})", value) : value);
    }
    out().line("store({}, {});", address_of(access, 0), joined(lanes));
  }
}

void ThreadPrinter::loop(int axis, int64_t extent, const std::function<void()>& body, std::string_view also_while) {
  if (extent == 1) return body();
  out().block(formatted("for ({0} {1} = 0; {1} < {2}{3}{4}; ++{1})", extent < kMaxInt ? "int" : "long",
                        variable_of(axis), extent, also_while.empty() ? "" : " && ", also_while),
              body);
}

void ThreadPrinter::when(const Expr& condition, const std::function<void()>& body) {
  if (condition == literal(DType::Bool, 1)) return body();
  out().block(formatted("if ({})", print(condition)), body);
}

}  // namespace camber::codegen
