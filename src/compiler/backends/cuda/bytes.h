// Quantised layers on the integer tensor cores, which multiply the activations' bytes as they are stored. The epilogue
// takes off what their zero point adds.
#pragma once

#include "compiler/backends/gpu/writers.h"

namespace camber::codegen::gpu {

bool suits_byte_mma(const ir::Graph& graph, const ir::Node& node);
void pack_bytes(Packer& packer, ir::Node& node);

Writer write_byte_mma;

}  // namespace camber::codegen::gpu
