#include "compiler/backends/cpu/writers.h"

#include <algorithm>

#include "compiler/backends/cpu/loop_nest.h"
#include "compiler/backends/cpu/vector_printer.h"
#include "compiler/ir/rewrite.h"
#include "compiler/schedule/rows.h"

namespace camber::codegen::cpu {

using namespace ir;

void write_task(const Site& site, std::initializer_list<std::string_view> axes, SourceWriter& out) {
  const Shape strides = strides_of(site.tiling.grid);
  for (size_t axis = 0; const std::string_view name : axes) {
    const int64_t count = site.tiling.grid[axis];
    const std::string fixed = site.group.bands > 0 && axis == 0 ? "slab" : "0";
    out.line("const long {} = {};", name, count > 1 ? formatted("task / {} % {}", strides[axis], count) : fixed);
    ++axis;
  }
}

void write_band(const Site& site, int64_t rows, int64_t bands, SourceWriter& out, int64_t multiple) {
  if (site.group.bands > 0) return;
  out.line("const long first = share({}, band, {}) * {};", rows / multiple, bands, multiple);
  out.line("const long end = band == {} ? {} : share({}, band + 1, {}) * {};", bands - 1, rows, rows / multiple, bands,
           multiple);
}

void write_epilogue(const Site& site, ScalarPrinter& printer) {
  const Node& node = site.node;
  const auto first_row_axis = node.is<MatMul>() ? node.shape.end() - 2 : node.shape.begin();
  const Shape batch(node.shape.begin(), first_row_axis);
  const Shape rows(first_row_axis, node.shape.end() - 1);
  const int64_t columns = node.shape.back();
  const int64_t lane_count = std::min(columns, site.target.lanes);
  const Index lane = Index::axis(kLaneAxis, lane_count);

  Indices position = unflatten(Index::axis(0, element_count(batch)), batch);
  for (const Index& axis : unflatten(Index::axis(1, element_count(rows)), rows)) position.push_back(axis);
  position.push_back(Index::axis(2, columns) + lane);
  const Expr result = with_vector_accumulator(substitute(node.result, position), lane);
  printer.out().block(
      "const auto epilogue = [=](Vec acc, long i1, long i2, auto lanes) __attribute__((always_inline))",
      [&] { VectorPrinter(printer, lane_count, "lanes").store("out", flatten(position, node.shape), result); }, ";");
}

std::string spell_tiling(const Tiling& tiling, const TileLoops& loops, const Target& target, int64_t& taken) {
  const auto spell = [](const TileLoops::Loop& loop) { return formatted("{{{}, {}}}", loop.count, loop.stride); };
  const int64_t widened_at =
      std::exchange(taken, taken + (tiling.widens_once ? loops.depth_count() * tiling.tile[1] : 0));
  return formatted(
      "Tiling{{.columns = {}, .depth = {{{}}}, .run = {}, .tile_rows = {}, .tile_vectors = {}, .column_tasks = {}, "
      ".widen_once = {}, .widened_at = {}, .prefetch_bytes = {}, .finish_in_registers = {}}}",
      loops.columns, joined(loops.depth, ", ", spell),
      spell({tiling.crosses_rows ? 0 : loops.run.count, loops.run.stride}), tiling.tile[0],
      tiling.tile[1] / target.lanes, tiling.grid.back(), tiling.widens_once, widened_at, tiling.prefetch_bytes,
      tiling.finishes_in_registers);
}

int64_t write_loop_nest(const Site& site, ScalarPrinter& printer) {
  const LoopForm form = loop_form_of(site.node);
  LoopNest nest{.extents = form.shape,
                .first_reduced = static_cast<int>(form.shape.size()),
                .pointer = "out",
                .offset = form.offset,
                .results = form.results,
                .term = form.factors.empty() ? Expr() : form.factors[0],
                .kind = form.kind,
                .tasks = site.tiling.grid[0]};
  nest.extents.insert(nest.extents.end(), form.depth.begin(), form.depth.end());
  if (site.group.bands == 0) {
    write_loops(nest, site.target.lanes, printer);
    return 0;
  }
  nest.first_loop = RowLayout(site.node, site.target).axes;
  const Shape leading(form.shape.begin(), form.shape.begin() + nest.first_loop);
  printer.out().block("for (long row = first; row < end; ++row)", [&] {
    write_position("row", leading, printer.out());
    write_loops(nest, site.target.lanes, printer);
  });
  return 0;
}

void write_position(std::string_view offset, const Shape& shape, SourceWriter& out) {
  const Shape strides = strides_of(shape);
  for (int axis = 0; axis < std::ssize(shape); ++axis) {
    const std::string digit = formatted("quotient({}, {})", offset, strides[axis]);
    const bool is_outermost = strides[axis] * shape[axis] == element_count(shape);
    out.line("const long {} = {};", axis_name(axis),
             is_outermost ? digit : formatted("remainder({}, {})", digit, shape[axis]));
  }
}

}  // namespace camber::codegen::cpu
