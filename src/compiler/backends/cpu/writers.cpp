#include "compiler/backends/cpu/writers.h"

#include <algorithm>

#include "compiler/backends/cpu/loop_nest.h"
#include "compiler/backends/cpu/vector_printer.h"
#include "compiler/ir/rewrite.h"
#include "compiler/schedule/packing.h"
#include "compiler/schedule/row_fusion.h"
#include "compiler/schedule/rows.h"

namespace camber::codegen::cpu {

using namespace ir;

namespace {

// A block's results lie a row apart, which the processor's own prefetchers do not follow. Line buffers are near anyway.
void write_prefetches(const Site& site, const Expr& result, const Index& offset, ScalarPrinter& printer) {
  const auto prefetch = [&](const std::string& pointer, const Index& at, bool is_written) {
    const std::optional<Size> pitch = at.step(1);
    if (!pitch || *pitch == 0 || at.stride(2) != 1 || at.stride(kLaneAxis) != 1) return;
    const Index ahead = substitute_axis(position(at), kLaneAxis, 0)->index + *pitch * site.tiling.tile[0];
    printer.out().line("__builtin_prefetch({} + ({}), {:d});", pointer, printer.print(ahead), is_written);
  };
  for (const Expr& read : loads_of(result)) {
    if (read->source != kAccumulatorLanes && !site.group.holds(read->source) && read->index.is_affine())
      prefetch(printer.pointer_to(read->source), read->index, false);
  }
  if (!site.scheduled.local) prefetch("out", offset, true);
}

}  // namespace

void write_task(const Site& site, std::initializer_list<std::string_view> axes, ScalarPrinter& printer) {
  const Sizes strides = site.tiling.grid.strides();
  for (size_t axis = 0; const std::string_view name : axes) {
    const Size& count = site.tiling.grid[axis];
    const std::string fixed = site.group.bands > 0 && axis == 0 ? "slab" : "0";
    printer.out().line(
        "const long {} = {};", name,
        count == 1 ? fixed : formatted("task / {} % {}", printer.print_size(strides[axis]), printer.print_size(count)));
    ++axis;
  }
}

std::string_view spell_is_packed(const Site& site) {
  const bool shares_bands = site.group.bands == 0 && !has_run_time_sizes(site.node) && site.tiling.grid.back() != 1;
  return shares_bands ? "follows && column_task > 0" : "false";
}

void write_band(const Site& site, const Size& rows, const Size& bands, ScalarPrinter& printer, int64_t multiple) {
  if (site.group.bands > 0) return;
  const std::string units =
      printer.print_size(has_run_time_sizes(site.node) ? divide_up(rows, multiple) : rows / multiple);
  const std::string among = printer.print_size(bands);
  printer.out().line("const long first = share({}, band, {}) * {};", units, among, multiple);
  printer.out().line("const long end = band + 1 == {0} ? {1} : share({2}, band + 1, {0}) * {3};", among,
                     printer.print_size(rows), units, multiple);
}

void write_epilogue(const Site& site, ScalarPrinter& printer) {
  const Node& node = site.node;
  const auto first_row_axis = node.is<MatMul>() ? node.shape.end() - 2 : node.shape.begin();
  const Sizes batch(node.shape.begin(), first_row_axis);
  const Sizes rows(first_row_axis, node.shape.end() - 1);
  const Size columns = node.shape.back();
  const int64_t lane_count = std::min(columns.bound(), site.target.lanes);
  const Index lane = Index::axis(kLaneAxis, lane_count);

  Indices position = unflatten(Index::axis(0, batch.count()), batch);
  for (const Index& axis : unflatten(Index::axis(1, rows.count()), rows)) position.push_back(axis);
  position.push_back(Index::axis(2, columns) + lane);
  const Expr result = with_vector_accumulator(substitute(node.result, position), lane);
  const auto body = [&] {
    printer.out().line("const auto acc = {};",
                       products_of(site).name.empty() || scales_rows(site) ? "sums" : "words_of(sums)");
    VectorPrinter(printer, lane_count, "lanes").store("out", flatten(position, node.shape), result);
    if (site.tiling.prefetches_results) write_prefetches(site, result, flatten(position, node.shape), printer);
  };
  printer.out().block(
      "const auto epilogue = [=](Vec sums, long i1, long i2, auto lanes) __attribute__((always_inline))", body, ";");
}

std::string spell_template(const Site& site, std::string_view family, const std::string& arguments) {
  const std::string_view products = products_of(site).name;
  return products.empty() ? formatted("{}<{}>", site.scheduled.kernel->name, arguments)
                          : formatted("{}{}<{}, {}>", scales_rows(site) ? "scaled_" : "", family, arguments, products);
}

std::string spell_packed(DType type) { return type == DType::F32 ? "to" : formatted("(({}*)to)", element_type(type)); }

std::string spell_tiling(const Tiling& tiling, const TileLoops& loops, const Target& target, int64_t& taken) {
  const auto spell = [](const TileLoops::Loop& loop) {
    return formatted("{{{}, {}}}", loop.count.bound(), loop.stride.bound());
  };
  const int64_t widened_at =
      std::exchange(taken, taken + (tiling.widens_once ? loops.depth_count().bound() * tiling.tile[1] : 0));
  return formatted(
      "Tiling{{.columns = {}, .depth = {{{}}}, .run = {}, .tile_rows = {}, .tile_vectors = {}, .column_tasks = {}, "
      ".widen_once = {}, .widened_at = {}, .prefetch_bytes = {}, .finish_in_registers = {}, .is_ragged = {}, "
      ".columns_vary = {}, .trailer_size = {}}}",
      loops.columns.bound(), joined(loops.depth, ", ", spell),
      spell({tiling.crosses_rows ? Size() : loops.run.count, loops.run.stride}), tiling.tile[0],
      tiling.tile[1] / target.lanes, tiling.grid.back().bound(), tiling.widens_once, widened_at, tiling.prefetch_bytes,
      tiling.finishes_in_registers, loops.is_ragged, !loops.columns.is_constant(),
      loops.products.form == Products::Form::Saturating ? kPanelWidth : 0);
}

std::string spell_column_task(const Tiling& tiling, const TileLoops& loops, ScalarPrinter& printer) {
  if (!loops.is_ragged) return "column_task";
  const auto spell = [&](const TileLoops::Loop& loop) {
    return formatted("{{{}, {}}}", printer.print_size(loop.count), printer.print_size(loop.stride));
  };
  const std::string among = printer.print_size(tiling.grid.back());
  const std::string columns = printer.print_size(loops.columns);
  const std::string depth = joined(loops.depth, ", ", spell);
  return formatted("RaggedTask{{column_task, {}, {}, {{{}}}, {}}}", among, columns, depth,
                   printer.print_size(loops.run.stride));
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
  nest.first_loop = site.group.band_rows > 0 ? row_axes(site.node) : RowLayout(site.node, site.target).axes;
  const Sizes leading(form.shape.begin(), form.shape.begin() + nest.first_loop);
  printer.out().block("for (long row = first; row < end; ++row)", [&] {
    write_position("row", leading, printer);
    write_loops(nest, site.target.lanes, printer);
  });
  return 0;
}

void write_position(std::string_view offset, const Sizes& shape, ScalarPrinter& printer) {
  const Sizes strides = shape.strides();
  for (int axis = 0; axis < std::ssize(shape); ++axis) {
    const std::string digit = formatted("quotient({}, {})", offset, printer.print_size(strides[axis]));
    const bool is_outermost = strides[axis] * shape[axis] == shape.count();
    printer.out().line("const long {} = {};", axis_name(axis),
                       is_outermost ? digit : formatted("remainder({}, {})", digit, printer.print_size(shape[axis])));
  }
}

}  // namespace camber::codegen::cpu
