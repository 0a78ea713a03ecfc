// The orders in which micro-kernels want their weights. Each function makes a contraction's second operand a load from
// a node that holds it so. Constants are packed now, and keep the type that they are stored in.
#pragma once

#include <functional>
#include <map>

#include "compiler/ir/graph.h"

namespace camber::codegen {

class Packer {
 public:
  explicit Packer(ir::Graph& graph) : graph_(graph) {}

  const ir::Graph& graph() const { return graph_; }

  // A node that holds what `map` gives: a constant if it can be, and otherwise the map. Equal maps share one.
  ir::NodeId add(ir::Node map);
  ir::NodeId add(const Tensor& constant);

  // For weights in a form that only the micro-kernel understands. The operand then just points at their start.
  void replace_weights(ir::Node& node, const Tensor& weights);

 private:
  ir::Graph& graph_;
  std::map<Fingerprint, ir::NodeId> packed_;
};

inline constexpr int64_t kPanelWidth = 16;

// Panels of 16 output channels, the last one filled up with its final channel. Weights that are not constant get a map
// that packs them at each step.
//
//   matmul       [batch..., panel, K, 16], without the batch axes that the operand does not use
//   convolution  [group, panel, KH, KW, C / groups, 16]
//   depthwise    [1, panel, KH, KW, 1, 16]
void pack_in_panels(Packer& packer, ir::Node& node);
Tensor panels_of(const ir::Graph& graph, const ir::Node& node);

// [1, panel, KH, KW, C / groups, 16], where a panel runs on from one group into the next.
void pack_across_groups(Packer& packer, ir::Node& node);

// These leave weights that are not constant as they are.
void pack_depth_inside(Packer& packer, ir::Node& node);    // [batch..., N, K] or [O, KH, KW, C]
void pack_columns_inside(Packer& packer, ir::Node& node);  // [batch..., K, N] or [KH, KW, C, O]
void pack_in_texels(Packer& packer, ir::Node& node);       // the same, in blocks of 4x4 where the last two divide

}  // namespace camber::codegen
