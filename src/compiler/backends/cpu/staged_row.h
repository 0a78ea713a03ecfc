// One row of one group of a convolution's padded input, as it lies in scratch.
#pragma once

#include "compiler/backends/cpu/tiling.h"
#include "compiler/emit/scalar_printer.h"

namespace camber::codegen {

class StagedRow {
 public:
  StagedRow(const ir::Graph& graph, const ir::Node& convolution);

  int64_t channels() const { return node_.operands[1].domain[1]; }
  int64_t window(int axis) const;  // the input positions that one output spans
  int64_t pixel_stride() const { return planar_ ? 1 : channels(); }
  int64_t pitch() const;

  // From a window's corner to its elements, in the order in which the weights are packed.
  std::array<Tiling::Loop, 3> window_loops() const;

  // Defines `stage(to, image, group, y)`.
  void write_stage(const CpuTarget& target, ScalarPrinter& printer) const;

 private:
  int64_t padded(int axis) const;
  int64_t channel_stride() const { return planar_ ? padded(1) : 1; }

  const ir::Node& node_;
  const ir::Convolution& convolution_;
  int64_t patch_;  // outputs are computed in squares of this size
  bool planar_ = false;
};

}  // namespace camber::codegen
