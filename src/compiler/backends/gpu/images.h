// Tensors as RGBA images, which mobile GPUs read through a faster cache than buffers, and pad with zeros for nothing.
//
// A texel is four adjacent elements. So that a read can run off the end of a row without landing in the next, offsets
// into an image are rewritten as if its rows lay very far apart.
#pragma once

#include <map>

#include "artifact/plan.h"
#include "compiler/backends/gpu/accesses.h"
#include "compiler/ir/graph.h"

namespace camber::codegen {

inline constexpr int64_t kTexelLanes = 4;

using Images = std::map<ir::NodeId, Image>;

// The weights and intermediate results that products and convolutions read, where they fill whole texels and fit.
Images choose_images(const ir::Graph& graph);

ir::Index with_rows_apart(const ir::Index& offset, const Image& image);

struct TexelAccess {
  ir::Index x;
  ir::Index y;
  ir::Index lane;
  std::vector<ir::Expr> guards;  // those that can fail inside the image
};

// Of an access whose offset has its rows apart.
TexelAccess texel_of(const Access& access, const Image& image);

}  // namespace camber::codegen
