// Maps, reductions and contractions as one thing: each result combines terms over some depth.
#pragma once

#include <optional>

#include "compiler/ir/graph.h"

namespace camber::codegen {

// The number of the band, or of the block, that an expression is evaluated in.
inline constexpr int kBlockAxis = 59;

struct LoopForm {
  ir::Sizes shape;
  ir::Sizes depth;                // its axes are numbered after those of `shape`
  std::vector<ir::Expr> factors;  // of a term: none for a map, one for a reduction, two for a contraction
  ir::Reduce::Kind kind = ir::Reduce::Kind::Sum;
  std::vector<ir::Expr> results;  // the epilogue of each value that is carried
  ir::Index offset;               // where the first is stored; any other follows it

  // Nonzero if this is only one band among so many, whose number the expressions may use.
  int64_t bands = 0;

  int64_t terms() const { return shape.then(depth).count().typical(); }

  // What to substitute into the expressions to reach this result, and this term of it.
  ir::Indices at(const ir::Indices& position, const ir::Indices& depth_position = {}) const;
};

bool has_loop_form(const ir::Node& node);

// A convolution's depth is [KH, KW, C / groups], and its first factor is zero in the padding.
LoopForm loop_form_of(const ir::Node& node);

// Without axes of one position, but `shape` and `depth` each keep at least one axis.
LoopForm squeezed(const LoopForm& form);

// One of `bands` equal, consecutive shares of the results, if the leading axes can be cut so.
std::optional<LoopForm> band_of(const LoopForm& form, int64_t bands);

}  // namespace camber::codegen
