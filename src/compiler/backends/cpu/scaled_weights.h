// Contractions of any numbers in 16 bits, for `fast`. Each column of the weights is scaled now, and the activations as
// they arrive; see kernels/scaled.h.
#pragma once

#include "compiler/backends/cpu/products.h"

namespace camber::codegen::cpu {

bool suits_scaling(const Products& products, const ir::Graph& graph, const ir::Node& node);

// The time of a term, with that of scaling, if the instruction takes `product_cost` for it.
double scaled_cost(const Products& products, double product_cost, const Site& site);

// Panels of words as the products read them, and then a float for each column: what one unit of its sums stands for.
void pack_scaled(const Products& products, Packer& packer, ir::Node& node);

}  // namespace camber::codegen::cpu
