#include "compiler/backends/gpu/block_matmul.h"

#include <algorithm>

#include "compiler/backends/gpu/overflow.h"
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

Expr BlockMatMul::has_row(const Index& row) const { return in_range(block_[1] * tile_.rows + row, sizes_.rows); }

Expr BlockMatMul::has_column(const InRun& column) const {
  const int64_t adjacent = power_dividing(sizes_.columns, column.length);
  const Index piece = (block_[2] * tile_.columns + column.run * column.length + column.element) / adjacent;
  return in_range(piece, sizes_.columns / adjacent);
}

Expr BlockMatMul::element(const Expr& factor, const Indices& position, const InRun& depth, const Expr& exists) const {
  const int64_t adjacent = power_dividing(form_.depth.back(), depth.length);
  Sizes pieces = form_.depth;
  pieces.back() = pieces.back() / adjacent;
  const Index piece = (depth.run * depth.length + depth.element) / adjacent;
  Indices at = unflatten(clamp(piece, pieces.count()), pieces);
  at.back() = at.back() * adjacent + depth.element % adjacent;
  const Expr value = substitute(factor, form_.at(position, at));
  const Expr zero = literal(DType::F32, 0);
  return printer_.prepared(select(exists, select(in_range(piece, pieces.count()), value, zero), zero));
}

Expr BlockMatMul::left(const Index& row, const InRun& depth, Beyond beyond) const {
  return element(form_.factors[0], position_of(row, {}), depth,
                 beyond == Beyond::Zero ? has_row(row) : literal(DType::Bool, 1));
}

Expr BlockMatMul::right(const InRun& depth, const InRun& column, Beyond beyond) const {
  return element(form_.factors[1], position_of(0, column), depth,
                 beyond == Beyond::Zero ? has_column(column) : literal(DType::Bool, 1));
}

Index BlockMatMul::partial_offset(const Index& split, const Index& row, const Index& column) const {
  return (split * tile_.rows + row) * tile_.pitch() + column;
}

int64_t BlockMatMul::dealt_width() const {
  return power_dividing(sizes_.columns, std::clamp<int64_t>(tile_.rows * tile_.columns / site_.launch.threads, 1, 4));
}

Expr BlockMatMul::total_at(const Index& row, const Index& column) const {
  const DType type = site_.scheduled.kernel->arithmetic.sums;
  Expr sum = load(kScratch, type, partial_offset(0, row, column));
  for (int64_t split = 1; split < tile_.splits; ++split)
    sum = sum + load(kScratch, type, partial_offset(split, row, column));
  return sum;
}

Results BlockMatMul::results() const {
  Results results = no_results();
  const int64_t width = dealt_width();
  const int64_t count = tile_.rows * tile_.columns / width;
  for (int64_t first = 0; first < count; first += site_.launch.threads) {
    const Index number = thread_of(site_) + first;
    const Indices at = unflatten(clamp(number, count), {tile_.rows, tile_.columns / width});
    const Expr live = both(both(in_range(number, count), has_column({at[1], width})), has_row(at[0]));
    for (int64_t lane = 0; lane < width; ++lane)
      results.add(position_of(at[0], {at[1], width, lane}), live, {total_at(at[0], at[1] * width + lane)});
  }
  return results;
}

void BlockMatMul::add(Results& results, const Index& row, const InRun& column, const Expr& sum) const {
  results.add(position_of(row, column), both(has_row(row), has_column(column)), {sum});
}

void BlockMatMul::store(const Results& results) const {
  const int64_t width = dealt_width();
  std::vector<Expr> witnesses;
  for (const Expr& total : results.totals()) witnesses.push_back(printer_.prepared(total));
  store({&results, 1}, witnesses, std::ssize(witnesses), [&](const Index& own) {
    const Index number = (own / width * site_.launch.threads + thread_of(site_)) * width + own % width;
    return std::pair(number / tile_.columns, number % tile_.columns);
  });
}

void BlockMatMul::store(std::span<const Results> results, std::span<const Expr> witnesses, int64_t count,
                        const Place& row_and_column) const {
  store_or_recompute(printer_, results, witnesses, count, [&](const Index& number) {
    const std::pair<Index, Index> at = row_and_column(number);
    printer_.when(in_range(at.first, tile_.rows), [&] {
      const InRun term{Index::axis(kInnerAxis, sizes_.depth)};
      printer_.out().line("f32 spare[] = {{0}};");
      add_products(printer_, sizes_.depth, left(at.first, term), right(term, {at.second}));
      Results result = no_results();
      add(result, at.first, {at.second}, spare(0));
      result.store();
    });
  });
}

}  // namespace camber::codegen::gpu
