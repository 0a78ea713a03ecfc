// The constant weights of a quantised layer, as words of two int16 or four bytes.
#pragma once

#include "compiler/backends/cpu/products.h"

namespace camber::codegen::cpu {

bool suits_integers(const Products& products, const ir::Graph& graph, const ir::Node& node);

// Each panel becomes [taps, words, 16]. Pairs are stored as bytes if they all fit. The epilogue is rewritten to take
// int32 sums, and to undo what the activations' zero point adds to them.
void pack_integers(const Products& products, Packer& packer, ir::Node& node);

// The same for kernels/winograd.h, whose weights are [36, panel, words, 16] pairs.
bool suits_integer_winograd(const ir::Graph& graph, const ir::Node& convolution);
void pack_for_integer_winograd(Packer& packer, ir::Node& convolution);

}  // namespace camber::codegen::cpu
