#include "compiler/backends/cpu/tile_loops.h"

#include "compiler/backends/cpu/integer_operands.h"
#include "compiler/ir/access.h"
#include "compiler/ir/contractions.h"
#include "compiler/ir/rewrite.h"
#include "compiler/schedule/packing.h"

namespace camber::codegen::cpu {
namespace {

using namespace ir;

DType weight_type_of(const Site& site) { return storage_type(site.graph[site.node.operands[1].value->source]); }

}  // namespace

Expr over_matrices(const Operand& operand) {
  const Sizes batch = operand.domain.between(0, -2);
  Indices position = unflatten(Index::axis(0, batch.count()), batch);
  for (const Index& axis : axes_of(operand.domain.from(-2), 1)) position.push_back(axis);
  return substitute(operand.value, position);
}

Expr left_of(const Site& site) {
  const Expr left = over_matrices(site.node.operands[0]);
  return scales_rows(site) ? left : activations_as(products_of(site).activations, left).value;
}

TileLoops matmul_loops(const Site& site, bool packs_left) {
  const MatMulSizes sizes = sizes_of(site.node);
  const Size depth = products_of(site).words(sizes.depth);
  TileLoops loops{sizes.columns,        {{{}, {}, {depth, 1}}},        {sizes.rows, round_up(depth, kPanelWidth)},
                  weight_type_of(site), has_run_time_sizes(site.node), products_of(site)};
  // An odd number of lines from row to row spreads a matrix over the sets of the cache.
  if (loops.products.form == Products::Form::Matrices && depth % (2 * kPanelWidth) == 0)
    loops.run.stride = depth + kPanelWidth;
  if (!packs_left && !scales_rows(site)) {
    const Index left = left_of(site)->index;
    loops.run.stride = left.step(1).value() / elements_in_word(site);
    loops.depth[2].stride = left.step(2).value();
  }
  return loops;
}

PaddedRow::PaddedRow(const Site& site, bool is_planar, int64_t patch)
    : site_(site), node_(site.node), convolution_(node_.as<Convolution>()), is_planar_(is_planar), patch_(patch) {}

int64_t PaddedRow::window(int axis) const {
  return (node_.operands[1].domain[2 + axis] - 1) * convolution_.dilations[axis] + 1;
}

Size PaddedRow::padded(int axis) const {
  return (round_up(node_.shape[1 + axis], patch_) - 1) * convolution_.strides[axis] + window(axis);
}

Size PaddedRow::pitch() const { return round_up(padded(1) * words(), kPanelWidth); }

TileLoops PaddedRow::direct_loops() const {
  const Shape weights = node_.operands[1].domain;
  const TileLoops::Loop rows = {weights[2], convolution_.dilations[0] * pitch()};
  const TileLoops::Loop columns = {weights[3], convolution_.dilations[1] * pixel_stride()};
  TileLoops loops{node_.shape[3] / convolution_.groups,
                  {{rows, columns, {words(), channel_stride()}}},
                  {node_.shape[2], convolution_.strides[1] * pixel_stride()},
                  weight_type_of(site_),
                  has_run_time_sizes(node_),
                  products_of(site_)};
  if (words() == 1) {
    loops.depth = {{{}, rows, columns}};
  } else if (columns.stride == words() * channel_stride()) {
    loops.depth = {{{}, rows, {weights[3] * words(), channel_stride()}}};
  }
  return loops;
}

TileLoops PaddedRow::small_winograd_loops(int64_t patches) const {
  constexpr int64_t kLongestChunk = 96;  // for its transformed weights to stay in the first-level cache
  int64_t chunk = kLongestChunk;
  while (chunk > kPanelWidth && words() % chunk != 0) chunk -= kPanelWidth;
  if (chunk == kPanelWidth) chunk = words();
  return {node_.shape[3], {{{}, {}, {chunk, 1}}}, {patches, round_up(chunk, kPanelWidth)}};
}

TileLoops PaddedRow::winograd_loops(int64_t rows) const {
  return {node_.shape[3],
          {{{}, {}, {words(), 1}}},
          {rows * divide_up(node_.shape[2], patch_), round_up(words(), kPanelWidth)},
          weight_type_of(site_),
          false,
          products_of(site_)};
}

}  // namespace camber::codegen::cpu
