#include "compiler/backends/gpu/texels.h"

#include <algorithm>

namespace camber::codegen {

using namespace ir;

constexpr int64_t kRowDistance = int64_t{1} << 32;

Index with_rows_apart(const Index& offset, const Image& image) {
  const int64_t length = image.width * kTexelLanes;
  return offset / length * kRowDistance + offset % length;
}

TexelAccess texel_of(const Access& access, const Image& image) {
  std::vector<Term> row_terms;
  for (const Term& term : access.offset.terms()) {
    if (term.coefficient % kRowDistance == 0) row_terms.push_back({term.coefficient / kRowDistance, term.atom});
  }
  const Index nearest_row = (Index(access.offset.constant()) + kRowDistance / 2) / kRowDistance;
  const Index y = Index::sum(nearest_row.constant(), std::move(row_terms));
  const Index along = access.offset - y * kRowDistance;

  TexelAccess texel{along / kTexelLanes, y, along % kTexelLanes, access.guards};
  std::erase_if(texel.guards, [&](const Expr& guard) {
    if (guard->index == y && guard->extent == image.height) return true;
    const int64_t length = image.width * kTexelLanes;
    const int64_t pixel = length / guard->extent;
    return length % guard->extent == 0 && (along - guard->index * pixel).range().within(pixel);
  });
  return texel;
}

}  // namespace camber::codegen
