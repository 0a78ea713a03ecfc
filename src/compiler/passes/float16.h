// `fast` on a GPU. Only the operands of products are rounded: sums, epilogues and everything else stay float32.
#pragma once

#include "compiler/ir/graph.h"

namespace camber::passes {

// Gives WeightForm::Float16 to each product and ungrouped convolution that has work for tensor cores, unless it must
// sum exactly, its weights lie outside the range of float16, or they are float32 and its sums are short.
void use_tensor_cores(ir::Graph& graph);

// Stores as float16 each weight and result that all its users would round anyway. No value changes.
void narrow_tensor_core_operands(ir::Graph& graph);

// Stores as float16 each weight and result that only sizeable products and convolutions read, under the same limits.
void narrow_product_operands(ir::Graph& graph);

}  // namespace camber::passes
