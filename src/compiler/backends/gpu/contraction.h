// Maps, reductions, products and convolutions as one thing: each result combines terms over some depth.
#pragma once

#include <optional>

#include "compiler/ir/graph.h"

namespace camber::codegen {

struct Contraction {
  Shape shape;
  Shape depth;                    // its axes are numbered after those of `shape`
  std::vector<ir::Expr> factors;  // of a term: none for a map, one for a reduction, two for a product
  ir::Reduce::Kind kind = ir::Reduce::Kind::Sum;
  ir::Expr result;
  ir::Index offset;  // where the result is stored

  // Nonzero if this is only the share of one block among so many, whose number the expressions may use.
  int64_t bands = 0;

  int64_t terms() const { return checked_multiply(element_count(shape), element_count(depth)); }

  // What to substitute into the expressions to reach this result, and this term of it.
  ir::Indices at(const ir::Indices& position, const ir::Indices& depth_position = {}) const;
};

bool is_contraction(const ir::Node& node);

// A convolution's depth is [KH, KW, C / groups], and its first factor is zero in the padding.
Contraction contraction_of(const ir::Node& node);

// Without axes of one position, but `shape` and `depth` each keep at least one axis.
Contraction squeezed(const Contraction& contraction);

// One of `bands` equal, consecutive shares of the results, if the leading axes can be cut so.
std::optional<Contraction> band_of(const Contraction& contraction, int64_t bands);

}  // namespace camber::codegen
