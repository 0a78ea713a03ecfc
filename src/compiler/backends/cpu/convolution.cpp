#include <algorithm>

#include "compiler/backends/cpu/families.h"
#include "compiler/backends/cpu/staged_row.h"
#include "compiler/ir/access.h"

namespace camber::codegen {
namespace {

using namespace ir;

constexpr int64_t kBandFloats = 64 << 10;  // of staged input, for it to stay in the second-level cache
constexpr int64_t kAmplePixels = 128;      // in a band, past which fetching the weights again costs nothing

int64_t band_count(const Node& node, const StagedRow& row, int64_t tasks) {
  const int64_t height = node.shape[1];
  const int64_t row_step = node.as<Convolution>().strides[0];
  // A band is at least as tall as its overlap with the next, or staging would outweigh the arithmetic.
  const int64_t overlap = std::max<int64_t>(divide_up(row.window(0), row_step) - 1, 1);
  const int64_t rows_that_fit = std::max((kBandFloats / row.pitch() - row.window(0)) / row_step + 1, overlap);
  return std::max(divide_up(height, rows_that_fit),
                  std::min({tasks, divide_up(height, 2 * overlap), height * node.shape[2] / kAmplePixels}));
}

}  // namespace

Schedule write_convolution(const Node& node, const CpuTarget& target, const Choices& choices, ScalarPrinter& printer) {
  const auto& convolution = node.as<Convolution>();
  const StagedRow row(printer.graph(), node);
  const NodeId weights = node.operands[1].value->source;
  const int64_t height = node.shape[1];
  const int64_t width = node.shape[2];
  const int64_t row_step = convolution.strides[0];

  Tiling tiling{.columns = node.shape[3] / convolution.groups,
                .depth = row.window_loops(),
                .run = {width, convolution.strides[1] * row.pixel_stride()},
                .weight_type = storage_type(printer.graph()[weights]),
                .light_epilogue = is_light(node.result)};
  const int64_t work = checked_multiply(element_count(node.shape), tiling.depth_count());
  const int64_t tasks = choices.bands ? 1 : divide_up(tasks_for(work), node.shape[0] * convolution.groups);
  const int64_t bands = band_count(node, row, tasks);
  const Bands rows = choices.bands.value_or(Bands::dividing(height, bands));
  tiling.choose_tile(rows * width, target, choices.rank);
  tiling.share_columns(divide_up(tasks, bands), rows.usual * width, target);
  const int64_t staged_floats = checked_multiply((rows.most - 1) * row_step + row.window(0), row.pitch());

  SourceWriter& out = printer.out();
  const int64_t task_count = write_task(
      choices,
      {{"image", node.shape[0]}, {"band", bands}, {"group", convolution.groups}, {"column_task", tiling.column_tasks}},
      out);
  if (!choices.bands) write_band(height, bands, out);
  row.write_stage(target, printer);
  write_epilogue(node, target, printer);
  out.line("constexpr Convolution kShape = {{{},", tiling.initializer());
  out.line("    {}, {}, {}, {}, {}}};", height, width, row_step, row.window(0), row.pitch());
  out.line("convolution<kShape>(image, group, first, end, column_task, scratch, scratch + {}, {}, stage, epilogue);",
           staged_floats, printer.pointer_to(weights));
  return {.family = "convolution",
          .tasks = task_count,
          .scratch_floats = staged_floats + tiling.widened_floats,
          .flops = checked_multiply(work, 2)};
}

}  // namespace camber::codegen
