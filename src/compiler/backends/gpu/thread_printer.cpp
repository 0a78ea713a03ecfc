#include "compiler/backends/gpu/thread_printer.h"

#include <algorithm>
#include <limits>

#include "compiler/backends/gpu/grid.h"
#include "compiler/backends/gpu/spelling.h"
#include "compiler/ir/access.h"
#include "compiler/ir/rewrite.h"

namespace camber::codegen {
namespace {

using namespace ir;

constexpr int64_t kMaxInt = std::numeric_limits<int32_t>::max();
constexpr std::string_view kLargestFloat16 = "65504.0F";

// Keeps what is remembered about one expression apart.
enum Memo : uint8_t { Address = 1, Vector, Float16, IndexAtom };

std::string_view variable_of(int axis) {
  ensure(axis >= kBlockAxis && axis <= kResultAxis, "a thread's indices use only its own variables");
  return std::array<std::string_view, 5>{"block", "thread", "outer", "inner", "result"}[axis - kBlockAxis];
}

// Whatever the order in which its terms are added.
bool fits_int(const Index& index) {
  double bound = std::abs(static_cast<double>(index.constant()));
  for (const Term& term : index.terms()) {
    bound += std::abs(static_cast<double>(term.coefficient)) *
             static_cast<double>(std::max(term.atom->range.max, -term.atom->range.min));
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
  Storage storage =
      placed_.contains(id) ? placed_.at(id) : Storage{"", storage_type(graph()[id]), graph()[id].shape.count()};
  if (images_.contains(id)) storage.image = images_.at(id);
  return storage;
}

// Naming a source makes it a parameter.
Storage ThreadPrinter::named_storage_of(NodeId id) {
  Storage storage = storage_of(id);
  if (storage.name.empty()) storage.name = pointer_to(id);
  return storage;
}

int64_t ThreadPrinter::declare_scratch(DType type, int64_t count) {
  place(kScratch, {.name = "scratch", .type = type, .size = count, .is_shared = true});
  out().line("{0} const scratch = ({0})shared;", dialect_.type_of(placed_[kScratch], true));
  return static_cast<int64_t>(byte_size(type, {count}));
}

Expr ThreadPrinter::prepared(const Expr& expr) {
  const auto in_image = [&](const Expr& read) {
    if (!images_.contains(read->source)) return read;
    return load(read->source, read->dtype, with_rows_apart(read->index, images_.at(read->source)));
  };
  Expr result = predicated(images_.empty() ? expr : replace_reads(expr, in_image), [&](const Expr& read) {
    if (is_register(read->source) || images_.contains(read->source)) return false;
    return !read->index.is_within(storage_of(read->source).size);
  });
  for (const Expr& access : accesses_in({&result, 1})) vectors_.add(*as_access(access));
  return result;
}

void ThreadPrinter::load_early(std::span<const Expr> exprs, bool only_constants) {
  for (const Expr& expr : accesses_in(exprs)) {
    const Access access = *as_access(expr);
    if (needs_another_value(expr) || access.source == kScratch) continue;
    if (!only_constants || graph()[access.source].is<Constant>()) print_stored(access);
  }
}

// Of the vector in which the access has this lane. Its neighbours share one pointer, and differ by an immediate.
std::string ThreadPrinter::address_of(const Access& access, int64_t lane) {
  const Index base = access.base();
  const std::string pointer = out().once(base.fingerprint().with(access.source).with(Address), [&] {
    const Storage storage = named_storage_of(access.source);
    if (base.is_constant()) return storage.name;
    const std::string offset = print(base);
    std::string name = out().fresh_name();
    out().line("{} const {} = {} + ({});", dialect_.type_of(storage, placed_.contains(access.source)), name,
               storage.name, offset);
    return name;
  });
  const int64_t distance = access.offset.constant() - lane;
  return distance == 0 ? pointer : formatted("{} + {}", pointer, distance);
}

// Empty if the node has none.
std::string ThreadPrinter::shadow_of(NodeId id) {
  const Storage storage = named_storage_of(id);
  const uint64_t offset = storage.type == DType::F16 ? shadow_offset(schedule_, id) : 0;
  if (offset == 0) return "";
  return formatted("(({})({} + {}))", dialect_.type_of({}, placed_.contains(id)), storage.name,
                   offset / size_of(DType::F16));
}

std::string ThreadPrinter::print_guards(const std::vector<Expr>& guards) {
  return joined(guards, " & ", [&](const Expr& guard) { return print(guard); });
}

std::string ThreadPrinter::print_stored(const Access& access) {
  const Storage storage = named_storage_of(access.source);
  if (storage.image) return print_texel_lane(access);
  const VectorFinder::Place place = vectors_.place_of(access, storage.type);
  const Fingerprint key = access.neighbourhood().with(access.offset.constant() - place.lane).with(place.width);
  const std::string vector = out().once(key.with(Vector), [&] {
    const std::string address = address_of(access, place.lane);
    return out().define(dialect_.vector_type(storage.type, place.width),
                        dialect_.load(storage, place.width, address, print_guards(access.guards)));
  });
  return dialect_.lane(vector, place.width, place.lane);
}

std::optional<std::string> ThreadPrinter::print_copy_source(std::span<const Expr> elements, DType type) {
  const std::optional<Access> first = as_access(elements.front());
  if (!first || storage_of(first->source).type != type) return std::nullopt;
  for (int64_t lane = 0; const Expr& element : elements) {
    const std::optional<Access> access = as_access(element);
    if (!access || access->neighbourhood() != first->neighbourhood() || access->offset != first->offset + lane++)
      return std::nullopt;
  }
  const auto [width, lane] = vectors_.place_of(*first, type);
  if (width != std::ssize(elements) || lane != 0) return std::nullopt;
  copied_.insert(first->source);
  const std::string address = address_of(*first, 0);
  return formatted("{}, {}", address, first->guards.empty() ? "true" : print_guards(first->guards));
}

std::string ThreadPrinter::print_texel_lane(const Access& access) {
  const Storage storage = named_storage_of(access.source);
  const TexelAccess texel = texel_of(access, *storage.image);
  const Access whole{access.source, texel.x, texel.guards};
  const Fingerprint key = whole.neighbourhood().with(texel.x.constant()).with(texel.y.fingerprint());
  const std::string vector = out().once(key.with(Vector), [&] {
    const std::string x = print(texel.x);
    const std::string address = formatted("(int)({}), (int)({})", x, print(texel.y));
    return out().define(dialect_.vector_type(DType::F32, kTexelLanes),
                        dialect_.load(storage, kTexelLanes, address, print_guards(texel.guards)));
  });
  const auto lane = [&](int64_t number) { return dialect_.lane(vector, kTexelLanes, number); };
  if (texel.lane.is_constant()) return lane(texel.lane.constant());
  return formatted("({0} < 2 ? ({0} == 0 ? {1} : {2}) : ({0} == 2 ? {3} : {4}))", print(texel.lane), lane(0), lane(1),
                   lane(2), lane(3));
}

std::string ThreadPrinter::print(const Expr& expr) {
  has_printed_float64_ = has_printed_float64_ || expr->dtype == DType::F64;
  if (expr->op == Op::Literal || expr->op == Op::Accumulator) return ScalarPrinter::print(expr);
  return out().once(expr->fingerprint, [&] { return out().define(value_type(expr->dtype), print_value(expr)); });
}

std::string ThreadPrinter::print_value(const Expr& expr) {
  if (const std::optional<Access> access = as_access(expr)) {
    std::string stored = print_stored(*access);
    if (storage_of(access->source).type != DType::F16) return stored;
    const std::string shadow = shadow_of(access->source);
    if (shadow.empty()) return dialect_.widened_lane(stored);
    return formatted("fabs({0}) > {1} ? {2}[{3}] : {0}", out().define("f32", dialect_.widened_lane(stored)),
                     kLargestFloat16, shadow, print(access->offset));
  }
  if (expr->op == Op::Load && expr->source == kSpare) return formatted("spare[{}]", print(expr->index));
  if (expr->op == Op::InRange) {
    const bool is_narrow = fits_int(expr->index) && expr->extent.bound() <= kMaxInt;
    const std::string_view type = is_narrow ? "u32" : "u64";
    return formatted("({})({}) < {}", type, print(expr->index), print_size_as(type, expr->extent));
  }
  if (expr->op == Op::Cast && is_float(expr->arguments[0]->dtype) && is_integer(expr->dtype)) {
    return spell_saturation(print(expr->arguments[0]), expr->arguments[0]->dtype, expr->dtype);
  }
  if (expr->op < Op::Select) return print_operation(expr);
  std::vector<std::string> arguments;
  for (const Expr& argument : expr->arguments) arguments.push_back(print(argument));
  return spell_for_gpu(expr->op, expr->arguments.back()->dtype, arguments);
}

std::string ThreadPrinter::print_float16(const Expr& expr) {
  if (expr == literal(DType::F32, 0)) return "(f16)0";
  const std::optional<Access> access = as_access(expr);
  if (access && storage_of(access->source).type == DType::F16) return print_stored(*access);
  return out().once(expr->fingerprint.with(Float16), [&] {
    if (access || expr->op != Op::Select) return out().define("f16", formatted("narrow({})", print(expr)));
    return out().define("f16", spell(Op::Select, DType::F16,
                                     {print(expr->arguments[0]), print_float16(expr->arguments[1]),
                                      print_float16(expr->arguments[2])}));
  });
}

std::string ThreadPrinter::print_atom(const Atom& atom, const Index& sum) {
  const std::string widen = fits_int(sum) ? "" : "(long)";
  if (atom.kind == Atom::Kind::Axis) return widen + std::string(variable_of(atom.axis));
  return widen + out().once(atom.fingerprint.with(IndexAtom), [&] {
    const std::string_view type = std::max(atom.range.max, -atom.range.min) <= kMaxInt ? "int" : "long";
    if (atom.kind == Atom::Kind::Scaled)
      return out().define(type, formatted("{} * {}", print(atom.inner), print_size_as(type, atom.size)));
    const Size size = larger(atom.size, 1);
    const bool is_narrow = atom.kind != Atom::Kind::Lookup && fits_int(atom.inner) && size.bound() <= kMaxInt;
    if (atom.kind == Atom::Kind::Quotient || atom.kind == Atom::Kind::Remainder) {
      return out().define(type, formatted("({})({}) {} {}", is_narrow ? "u32" : "u64", print(atom.inner),
                                          atom.kind == Atom::Kind::Quotient ? '/' : '%',
                                          print_size_as(is_narrow ? "u32" : "u64", size)));
    }
    const std::string inner = atom.kind == Atom::Kind::Lookup
                                  ? print(Expr(atom.value))
                                  : out().define(is_narrow ? "int" : "long", print(atom.inner));
    return out().define(
        type, formatted("clamp(({0}){1}, ({0})0, ({0}){2})", is_narrow ? "int" : "long", inner, print_size(size - 1)));
  });
}

std::string ThreadPrinter::print_size_as(std::string_view type, const Size& size) {
  return size.is_constant() ? print_size(size) : formatted("({}){}", type, print_size(size));
}

void ThreadPrinter::store(NodeId target, std::span<const Assignment> assignments) {
  const Storage storage = storage_of(target);
  VectorFinder vectors;
  std::map<Fingerprint, std::string> values;
  for (const auto& [offset, value] : assignments) {
    vectors.add({target, offset});
    values[offset.fingerprint()] = value;
  }
  for (const Assignment& assignment : assignments) {
    const Access access{target, assignment.offset};
    const auto [width, lane] = vectors.place_of(access, storage.image ? DType::F32 : storage.type);
    if (lane > 0) continue;
    std::vector<std::string> lanes;
    for (int64_t next = 0; next < width; ++next) lanes.push_back(values[(access.offset + next).fingerprint()]);
    if (!storage.image) {
      out().line("{};", dialect_.store(storage, address_of(access, 0), lanes));
      continue;
    }
    ensure(width == kTexelLanes, "an image is written in whole texels");
    const TexelAccess texel = texel_of({target, with_rows_apart(access.offset, *storage.image)}, *storage.image);
    const std::string x = print(texel.x);
    out().line("{};", dialect_.store(storage, formatted("(int)({}), (int)({})", x, print(texel.y)), lanes));
  }
  store_in_shadow(target, assignments);
}

void ThreadPrinter::store_in_shadow(NodeId target, std::span<const Assignment> assignments) {
  const std::string shadow = shadow_of(target);
  if (shadow.empty()) return;
  std::string largest = "0.0F";
  for (const Assignment& assignment : assignments)
    largest = out().define("f32", formatted("fmax({}, fabs((f32){}))", largest, assignment.value));
  out().block(formatted("if ({} > {})", largest, kLargestFloat16), [&] {
    for (const auto& [offset, value] : assignments) out().line("{}[{}] = {};", shadow, print(offset), value);
  });
}

// Its body is already as long as the registers allow.
void ThreadPrinter::rolled_loop(int axis, const Size& extent, const std::function<void()>& body,
                                std::string_view also_while) {
  unrolled_loop(axis, extent, 1, body, also_while);
}

void ThreadPrinter::unrolled_loop(int axis, const Size& extent, int64_t times, const std::function<void()>& body,
                                  std::string_view also_while) {
  print_size(extent);
  if (extent != 1) out().line("#pragma unroll {}", times);
  loop(axis, extent, body, also_while);
}

void ThreadPrinter::loop(int axis, const Size& extent, const std::function<void()>& body, std::string_view also_while) {
  if (extent == 1) return body();
  const std::string_view type = extent.bound() < kMaxInt ? "int" : "long";
  out().block(formatted("for ({0} {1} = 0; {1} < {2}{3}{4}; ++{1})", type, variable_of(axis),
                        print_size_as(type, extent), also_while.empty() ? "" : " && ", also_while),
              body);
}

void ThreadPrinter::when(const Expr& condition, const std::function<void()>& body) {
  if (condition == literal(DType::Bool, 1)) return body();
  out().block(formatted("if ({})", print(condition)), body);
}

}  // namespace camber::codegen
