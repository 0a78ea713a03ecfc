// A thread's loads and stores, in the form that a GPU likes: predicated rather than branched round, and wide.
#pragma once

#include <map>
#include <optional>
#include <set>

#include "compiler/ir/expr.h"

namespace camber::codegen {

inline bool is_range_select(const ir::Expr& expr) {
  return expr->op == ir::Op::Select && expr->arguments[0]->op == ir::Op::InRange;
}

// Loads from this source read `spare`, an array of registers that a side computation declares for itself.
inline constexpr ir::NodeId kSpare = -4;
inline ir::Expr spare(int64_t number) { return ir::load(kSpare, DType::F32, number); }

bool is_register(ir::NodeId source);

// An element of memory. A load gives zero, and touches nothing, unless all the guards hold.
struct Access {
  ir::NodeId source = -1;
  ir::Index offset;
  std::vector<ir::Expr> guards;

  ir::Index base() const { return offset - offset.constant(); }

  // Equal for accesses that differ only by a constant distance.
  Fingerprint neighbourhood() const;
};

// If `expr` is a load, perhaps inside selects that choose between it and zero by a range test.
std::optional<Access> as_access(const ir::Expr& expr);

// The same value, with the clamps that range tests make needless dropped. Each load that could then stray is guarded.
ir::Expr predicated(const ir::Expr& expr, const std::function<bool(const ir::Expr& load)>& can_stray);

// Finds the accesses that together fill an aligned vector, so that no vector touches what no access does.
class VectorFinder {
 public:
  struct Place {
    int64_t width = 1;
    int64_t lane = 0;
  };

  void add(const Access& access) { distances_[access.neighbourhood()].insert(access.offset.constant()); }
  Place place_of(const Access& access, DType stored) const;

 private:
  std::map<Fingerprint, std::set<int64_t>> distances_;
};

}  // namespace camber::codegen
