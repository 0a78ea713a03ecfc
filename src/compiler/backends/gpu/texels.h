// Addressing an image. So that a read can run off the end of a row without landing in the next, offsets are rewritten
// as if the rows lay very far apart.
#pragma once

#include "compiler/backends/gpu/accesses.h"
#include "compiler/schedule/images.h"

namespace camber::codegen {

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
