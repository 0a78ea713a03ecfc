#include "compiler/backends/cpu/loop_nest.h"
#include "compiler/backends/cpu/writers.h"
#include "compiler/ir/contractions.h"
#include "compiler/ir/rewrite.h"
#include "compiler/schedule/packing.h"
#include "compiler/schedule/rows.h"

namespace camber::codegen::cpu {
namespace {

using namespace ir;

std::string address_of(const Expr& read, ScalarPrinter& printer) {
  const std::string offset = printer.print(read->index);
  return formatted("{} + ({})", printer.pointer_to(read->source), offset);
}

void write_left(const Site& site, ScalarPrinter& printer) {
  const MatMulSizes sizes = sizes_of(site.node);
  const Expr left = left_of(site);
  const LoopNest row{.extents = {sizes.batch, sizes.rows, sizes.depth},
                     .first_loop = 2,
                     .first_reduced = 3,
                     .pointer = spell_packed(left->dtype),
                     .offset = Index::axis(2, sizes.depth),
                     .results = {left}};
  const auto body = [&] {
    if (site.tiling.packs_left) {
      printer.out().line("if ({}) return (const f32*)to;", spell_is_packed(site));
      write_loops(row, site.target.lanes, printer);
    }
    printer.out().line("return (const f32*)({});",
                       site.tiling.packs_left ? "to" : address_of(substitute_axis(left, 2, 0), printer));
  };
  printer.out().block("const auto left = [=](f32* to, long i1) __attribute__((always_inline))", body, ";");
}

// The scratch that the rows of the tallest band take.
int64_t packed_floats(const Site& site, const TileLoops& loops) {
  const Tiling& tiling = site.tiling;
  if (!tiling.packs_left && !scales_rows(site)) return 0;
  const Size rows = sizes_of(site.node).rows;
  const int64_t height = tiling.tile[0];
  const int64_t stride = loops.run.stride.bound();
  if (!loops.depth_count().is_constant()) return kPanelWidth * tiling.band_floats + 2 * height * stride;
  const Size tallest = loops.is_ragged ? smaller(tiling.band_floats / loops.depth_count() + 2 * height, rows.bound())
                       : site.group.bands > 0 ? Size(band_sizes(site, rows, tiling.grid[1]).most)
                                              : divide_up(rows / height, tiling.grid[1]) * height + rows % height;
  if (!scales_rows(site)) return tallest * stride;
  // With run-time sizes, a matrix unit reads a whole tile however few rows are left.
  return (tallest + 2 + (loops.is_ragged ? height : 0)) * stride + tallest;
}

}  // namespace

int64_t write_matmul(const Site& site, ScalarPrinter& printer) {
  const Tiling& tiling = site.tiling;
  const MatMulSizes sizes = sizes_of(site.node);
  const TileLoops loops = matmul_loops(site, tiling.packs_left);
  int64_t scratch = packed_floats(site, loops);

  SourceWriter& out = printer.out();
  write_task(site, {"i0", "band", "column_task"}, printer);
  write_band(site, sizes.rows, tiling.grid[1], printer, tiling.tile[0]);
  write_left(site, printer);
  write_epilogue(site, printer);
  const Expr right = over_matrices(site.node.operands[1]);
  const std::string weights = address_of(substitute_axis(substitute_axis(right, 1, 0), 2, 0), printer);
  out.line("constexpr auto kTiling = {};", spell_tiling(tiling, loops, site.target, scratch));
  out.line("{}(first, end, {}, scratch, left, {}, epilogue{});",
           spell_template(site, "matmul", formatted("kTiling, {}", sizes.depth.bound())),
           spell_column_task(tiling, loops, printer), weights,
           scales_rows(site) ? formatted(", {}, host", spell_is_packed(site)) : "");
  return scratch;
}

}  // namespace camber::codegen::cpu
