// How a CPU's fusion group counts a node's rows: through its leading axes, so through every image and every head.
#pragma once

#include "compiler/schedule/micro_kernel.h"

namespace camber::codegen {

struct RowLayout {
  RowLayout(const ir::Node& node, const Target& target);

  int axes = 0;  // the leading ones, that rows are counted through
  int64_t count = 1;
  int64_t size = 1;    // in elements
  int64_t slab = 1;    // the rows of one image or matrix; a micro-kernel is called for each slab that a band touches
  int64_t fewest = 1;  // rows that such a call must have

  // The nearest places to cut at, below and above, that leave no call too few rows.
  int64_t cut_below(int64_t row) const;
  int64_t cut_above(int64_t row) const;
};

// The rows that one call of a micro-kernel is given.
struct BandSizes {
  int64_t fewest = 0;
  int64_t usual = 0;
  int64_t most = 0;

  static BandSizes dividing(int64_t rows, int64_t bands);
  BandSizes operator*(int64_t factor) const { return {fewest * factor, usual * factor, most * factor}; }
};

// In a fusion group those that its rounds ask for, and otherwise those of `rows` in so many `bands`.
BandSizes band_sizes(const Site& site, int64_t rows, int64_t bands);

}  // namespace camber::codegen
