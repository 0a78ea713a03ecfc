#pragma once

#include "compiler/ir/graph.h"

namespace camber::passes {

inline constexpr int64_t kPanelWidth = 16;

// Whether a convolution's vectors run across its groups, each output channel reading one input channel.
bool is_depthwise(const ir::Node& convolution);

// Makes the second operand of each product and convolution a load from a node that holds it in panels of 16 output
// channels, the last one filled up with its final channel:
//
//   product      [batch..., panel, K, 16], without the batch axes that the operand does not use
//   convolution  [group, panel, KH, KW, C / groups, 16]
//   depthwise    [1, panel, KH, KW, 1, 16]
//
// Constants are packed now, in the type that they are stored in. Anything else gets a map that packs it at each step.
void pack_weights(ir::Graph& graph);

// Gives `node` weights in a form that only its kernel understands. The operand then just points at their start.
void replace_weights(ir::Graph& graph, ir::Node& node, const Tensor& weights, ir::WeightForm form);

}  // namespace camber::passes
