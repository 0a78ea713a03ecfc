// One chain as the source of one device function.
#pragma once

#include <string>

#include "compiler/backends/gpu/images.h"
#include "compiler/backends/gpu/waves.h"

namespace camber::codegen {

struct ChainCode {
  std::string name;  // follows from the source, so equal chains share it
  std::string source;
  std::string families;  // of the members, for profiles
  std::vector<ir::NodeId>
      parameters;  // after the block, the thread, any phase and any shared memory: results, then sources
  int64_t blocks = 1;
  int64_t shared_bytes = 0;
  int phases = 0;
  int64_t flops = 0;
  bool uses_float64 = false;
};

// With `by_phase` the function has no barrier. It does one phase at each call, and the caller has the barriers between.
ChainCode write_chain(const ir::Graph& graph, const Chain& chain, const Images& images, const Gpu& gpu, bool by_phase);

}  // namespace camber::codegen
