// How a contraction is shared among threads, when tensor cores are not used.
//
// At batch 1 a kernel's time is mostly the wait for its first loads and the length of one thread's code. So work is
// spread over the whole chip first, by splitting the depth if there are too few results, and tiles grow only after.
#pragma once

#include "compiler/backends/gpu/contraction.h"
#include "compiler/backends/gpu/dialect.h"
#include "compiler/backends/gpu/grid.h"

namespace camber::codegen {

struct Tiling {
  std::string_view family;
  Shape tile;          // the results of one thread, along each axis
  Shape chunk;         // the terms that it takes together; each extent divides the depth's
  int64_t strip = 0;   // neighbouring threads take this many tiles of a row and then the next row's; 0 is the whole row
  int64_t splits = 1;  // threads that share a tile, taking its chunks in turn
  bool splits_are_neighbours = false;
  int64_t unroll = 1;  // chunks whose loads are in flight at once
};

// How many pieces of this size cover each extent.
Shape count_pieces(const Shape& extents, const Shape& piece);

// `contraction` must be squeezed. `stored` is where its results go.
Tiling choose_tiling(const ir::Graph& graph, const Contraction& contraction, const Storage& stored, const Gpu& gpu);

}  // namespace camber::codegen
