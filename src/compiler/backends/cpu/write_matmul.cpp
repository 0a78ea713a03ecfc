#include "compiler/backends/cpu/loop_nest.h"
#include "compiler/backends/cpu/writers.h"
#include "compiler/ir/contractions.h"
#include "compiler/ir/rewrite.h"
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
  const Expr left = over_matrices(site.node.operands[0]);
  const LoopNest row{.extents = {sizes.batch, sizes.rows, sizes.depth},
                     .first_loop = 2,
                     .first_reduced = 3,
                     .pointer = "to",
                     .offset = Index::axis(2, sizes.depth),
                     .results = {left}};
  const auto body = [&] {
    if (site.tiling.packs_left) write_loops(row, site.target.lanes, printer);
    printer.out().line("return {};", site.tiling.packs_left ? "to" : address_of(substitute_axis(left, 2, 0), printer));
  };
  printer.out().block("const auto left = [=](f32* to, long i1) __attribute__((always_inline))", body, ";");
}

}  // namespace

int64_t write_matmul(const Site& site, ScalarPrinter& printer) {
  const Tiling& tiling = site.tiling;
  const MatMulSizes sizes = sizes_of(site.node);
  const TileLoops loops = matmul_loops(site, tiling.packs_left);
  const int64_t height = tiling.tile[0];
  const int64_t bands = tiling.grid[1];
  const int64_t tallest = site.group.bands > 0 ? band_sizes(site, sizes.rows, bands).most
                                               : divide_up(sizes.rows / height, bands) * height + sizes.rows % height;
  int64_t scratch = tiling.packs_left ? tallest * loops.run.stride : 0;
  if (multiplies_pairs(site)) scratch = (tallest + 2) * loops.run.stride + tallest;

  SourceWriter& out = printer.out();
  write_task(site, {"i0", "band", "column_task"}, out);
  write_band(site, sizes.rows, bands, out, height);
  write_left(site, printer);
  write_epilogue(site, printer);
  const Expr right = over_matrices(site.node.operands[1]);
  const std::string weights = address_of(substitute_axis(substitute_axis(right, 1, 0), 2, 0), printer);
  out.line("constexpr auto kTiling = {};", spell_tiling(tiling, loops, site.target, scratch));
  out.line("{}<kTiling, {}>(first, end, column_task, scratch, host, left, {}, epilogue);", site.scheduled.kernel->name,
           sizes.depth, weights);
  return scratch;
}

}  // namespace camber::codegen::cpu
