// Where a register tile finds its activations. Choosing a tiling and printing it both need this.
#pragma once

#include <array>

#include "compiler/backends/cpu/products.h"

namespace camber::codegen::cpu {

// The first fields of kernels::Tiling.
struct TileLoops {
  struct Loop {
    ir::Size count = 1;
    ir::Size stride;
  };

  ir::Size columns;
  std::array<Loop, 3> depth;
  Loop run;
  DType weight_type = DType::F32;  // int32 for words of integers, and int16 for pairs of bytes

  bool is_ragged = false;  // a step's sizes decide the rows, or more
  Products products;

  bool widens_weights() const { return size_of(weight_type) < sizeof(float); }

  ir::Size depth_count() const { return depth[0].count * depth[1].count * depth[2].count; }
  ir::Size blocks(const Tiling& tiling) const { return divide_up(columns, tiling.tile[1]); }
};

// A matmul's operand over [matrix, row, column].
ir::Expr over_matrices(const ir::Operand& operand);

// The micro-kernel takes floats, and itself scales them into 16 bits.
inline bool scales_rows(const Site& site) {
  return site.scheduled.kernel->precision == Precision::Fast && products_of(site).terms > 1;
}

// A matmul's left operand over [matrix, row, depth], in the type that the micro-kernel takes.
ir::Expr left_of(const Site& site);

// Of those elements.
inline int64_t elements_in_word(const Site& site) { return scales_rows(site) ? 1 : products_of(site).terms_in_word(); }

TileLoops matmul_loops(const Site& site, bool packs_left);

// One row of one group of a convolution's padded input, as it is packed into scratch.
class PaddedRow {
 public:
  // Outputs are computed in squares of side `patch`.
  PaddedRow(const Site& site, bool is_planar, int64_t patch = 1);

  int64_t channels() const { return node_.operands[1].domain[1]; }
  int64_t words() const { return products_of(site_).words(channels()); }  // of a pixel; strides count these
  int64_t window(int axis) const;                                         // the input positions that one output spans
  ir::Size padded(int axis) const;
  int64_t pixel_stride() const { return is_planar_ ? 1 : words(); }
  ir::Size channel_stride() const { return is_planar_ ? padded(1) : ir::Size(1); }
  ir::Size pitch() const;

  // From a window's corner to its elements, in the order in which the weights are packed.
  TileLoops direct_loops() const;

  // Of one of the 16 matmuls, over so many patches and one chunk of the channels.
  TileLoops small_winograd_loops(int64_t patches) const;

  // Of one of the 36 matmuls, over at most so many rows of patches.
  TileLoops winograd_loops(int64_t rows) const;

 private:
  const Site& site_;
  const ir::Node& node_;
  const ir::Convolution& convolution_;
  bool is_planar_;
  int64_t patch_;
};

}  // namespace camber::codegen::cpu
