#include "compiler/backends/gpu/accesses.h"

#include <algorithm>

#include "compiler/backends/gpu/grid.h"
#include "compiler/emit/scalar_printer.h"
#include "compiler/ir/rewrite.h"

namespace camber::codegen {
namespace {

using namespace ir;

class Predicator {
 public:
  explicit Predicator(const std::function<bool(const Expr&)>& can_stray) : can_stray_(can_stray) {}

  Expr operator()(const Expr& expr) {
    if (expr->arguments.empty()) return expr;
    if (const auto found = done_.find(expr->fingerprint); found != done_.end()) return found->second;
    return done_[expr->fingerprint] = rebuild(expr);
  }

 private:
  Expr rebuild(const Expr& expr) {
    std::vector<Expr> arguments;
    for (const Expr& argument : expr->arguments) arguments.push_back((*this)(argument));
    if (is_range_select(expr)) arguments[1] = under(arguments[0], arguments[1]);
    return with_arguments(expr, std::move(arguments));
  }

  Expr under(const Expr& condition, const Expr& value) const {
    return replace_reads(assuming(value, condition), [&](const Expr& read) {
      return read->op == Op::Load && can_stray_(read) ? select(condition, read, literal(read->dtype, 0)) : read;
    });
  }

  const std::function<bool(const Expr&)>& can_stray_;
  std::map<Fingerprint, Expr> done_;
};

}  // namespace

bool is_register(NodeId source) { return source == kAccumulatorLanes || source == kSpare; }

Fingerprint Access::neighbourhood() const {
  Fingerprint key = base().fingerprint().with(source);
  for (const Expr& guard : guards) key = key.with(guard->fingerprint);
  return key;
}

std::optional<Access> as_access(const Expr& expr) {
  std::vector<Expr> guards;
  Expr inside = expr;
  while (is_range_select(inside) && inside->arguments[2] == literal(inside->dtype, 0)) {
    if (std::ranges::find(guards, inside->arguments[0]) == guards.end()) guards.push_back(inside->arguments[0]);
    inside = Expr(inside->arguments[1]);
  }
  if (inside->op != Op::Load || is_register(inside->source)) return std::nullopt;
  return Access{inside->source, inside->index, std::move(guards)};
}

Expr predicated(const Expr& expr, const std::function<bool(const Expr& load)>& can_stray) {
  return Predicator(can_stray)(expr);
}

VectorFinder::Place VectorFinder::place_of(const Access& access, DType stored) const {
  const auto found = distances_.find(access.neighbourhood());
  if (found == distances_.end()) return {};
  const std::set<int64_t>& distances = found->second;
  auto width = kVectorBytes / static_cast<int64_t>(size_of(stored));
  for (const Term& term : access.offset.terms()) width = power_dividing(term.coefficient, width);
  for (; width > 1; width /= 2) {
    const int64_t lane = access.offset.constant() & (width - 1);
    const int64_t first = access.offset.constant() - lane;
    if (std::distance(distances.lower_bound(first), distances.lower_bound(first + width)) == width)
      return {width, lane};
  }
  return {};
}

}  // namespace camber::codegen
