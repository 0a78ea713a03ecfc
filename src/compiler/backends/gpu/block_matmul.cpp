#include "compiler/backends/gpu/block_matmul.h"

#include <algorithm>

#include "compiler/ir/rewrite.h"

namespace camber::codegen::gpu {

using namespace ir;

BlockMatMul::BlockMatMul(const Site& site, ThreadPrinter& printer)
    : site_(site),
      printer_(printer),
      form_(loop_form_of(site.node)),
      sizes_(sizes_of(site.node)),
      tile_(site.tiling),
      batch_(form_.shape.begin(), site.node.is<MatMul>() ? form_.shape.end() - 2 : form_.shape.begin()),
      rows_(form_.shape.begin() + std::ssize(batch_), form_.shape.end() - 1),
      block_(unflatten(Index::axis(kBlockAxis, tile_.blocks(sizes_)),
                       {sizes_.batch, divide_up(sizes_.rows, tile_.rows), divide_up(sizes_.columns, tile_.columns)})) {}

Indices BlockMatMul::position_of(const Index& row, const InRun& column) const {
  Indices position = unflatten(block_[0], batch_);
  for (const Index& digit : unflatten(clamp(block_[1] * tile_.rows + row, sizes_.rows), rows_))
    position.push_back(digit);
  const int64_t adjacent = power_dividing(sizes_.columns, column.length);
  const Index piece = (block_[2] * tile_.columns + column.run * column.length + column.element) / adjacent;
  position.push_back(clamp(piece, sizes_.columns / adjacent) * adjacent + column.element % adjacent);
  return position;
}

Expr BlockMatMul::element(const Expr& factor, const Indices& position, const InRun& depth) const {
  const int64_t adjacent = power_dividing(form_.depth.back(), depth.length);
  Sizes pieces = form_.depth;
  pieces.back() = pieces.back() / adjacent;
  const Index piece = (depth.run * depth.length + depth.element) / adjacent;
  Indices at = unflatten(clamp(piece, pieces.count()), pieces);
  at.back() = at.back() * adjacent + depth.element % adjacent;
  const Expr value = substitute(factor, form_.at(position, at));
  return printer_.prepared(select(in_range(piece, pieces.count()), value, literal(DType::F32, 0)));
}

Expr BlockMatMul::left(const Index& row, const InRun& depth) const {
  return element(form_.factors[0], position_of(row, {}), depth);
}

Expr BlockMatMul::right(const InRun& depth, const InRun& column) const {
  return element(form_.factors[1], position_of(0, column), depth);
}

Index BlockMatMul::partial_offset(const Index& split, const Index& row, const Index& column) const {
  return (split * tile_.rows + row) * tile_.pitch() + column;
}

Results BlockMatMul::results() const {
  Results results(form_, site_.scheduled.id, printer_);
  const int64_t threads = site_.launch.threads;
  const int64_t size = tile_.rows * tile_.columns;
  const int64_t width = power_dividing(sizes_.columns, std::clamp<int64_t>(size / threads, 1, 4));
  const int64_t count = size / width;
  const int64_t across = tile_.columns / width;
  for (int64_t first = 0; first < count; first += threads) {
    const Index number = thread_of(site_) + first;
    const Indices at = unflatten(clamp(number, count), {tile_.rows, across});
    Expr live = apply(Op::And, {in_range(number, count), in_range(block_[2] * across + at[1], sizes_.columns / width)});
    live = apply(Op::And, {live, in_range(block_[1] * tile_.rows + at[0], sizes_.rows)});
    for (int64_t lane = 0; lane < width; ++lane) {
      Expr sum;
      for (int64_t split = 0; split < tile_.splits; ++split) {
        const Expr part = load(kScratch, DType::F32, partial_offset(split, at[0], at[1] * width + lane));
        sum = sum ? sum + part : part;
      }
      results.add(position_of(at[0], {at[1], width, lane}), live, {sum});
    }
  }
  return results;
}

}  // namespace camber::codegen::gpu
