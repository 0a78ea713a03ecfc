#include "compiler/passes/winograd.h"

#include <algorithm>

#include "compiler/backends/cpu/families.h"
#include "compiler/backends/cpu/staged_row.h"
#include "compiler/passes/packing.h"

namespace camber::codegen {
namespace {

using namespace ir;
using passes::kPanelWidth;

constexpr int64_t kBandFloats = 96 << 10;  // of transformed inputs and sums, for them to stay in the second-level cache
constexpr int64_t kAmplePatches = 36;      // in a band, past which fetching the weights again costs little
constexpr int64_t kAmpleColumns = 128;     // in a task, past which transforming the inputs again costs little

}  // namespace

Schedule write_winograd(const Node& node, const CpuTarget& target, const Choices& choices, ScalarPrinter& printer) {
  const StagedRow row(printer.graph(), node);
  const int64_t down = divide_up(node.shape[1], 4);
  const int64_t across = divide_up(node.shape[2], 4);
  const int64_t columns = node.shape[3];
  const int64_t input_pitch = round_up(row.channels(), kPanelWidth);
  const int64_t work = checked_multiply(element_count(node.shape), 9 * row.channels());
  const int64_t tasks = divide_up(tasks_for(work / 4), node.shape[0]);

  const int64_t patches_that_fit = std::max(kBandFloats / (36 * (input_pitch + columns)), kAmplePatches);
  const int64_t patches = down * across;
  const int64_t wanted_bands = std::max(patches / patches_that_fit, std::min(tasks, patches / kAmplePatches));
  const int64_t bands = std::clamp<int64_t>(wanted_bands, 1, down);
  const Bands rows = Bands::dividing(down, bands);

  Tiling tiling{.columns = columns, .run = {rows.most * across, input_pitch}};
  tiling.depth[2] = {row.channels(), 1};
  tiling.choose_tile(rows * across, target, choices.rank);
  tiling.share_columns(std::min(divide_up(tasks, bands), columns / kAmpleColumns), rows.usual * across, target);

  // An extra line between planes keeps the 36 values of a patch from sharing one set of the cache.
  const int64_t output_pitch = divide_up(tiling.blocks, tiling.column_tasks) * tiling.tile_vectors * target.lanes;
  const auto plane = [&](int64_t pitch) { return round_up(rows.most * across * pitch, 2 * kPanelWidth) + kPanelWidth; };
  const int64_t staged_floats = (4 * rows.most + 2) * row.pitch() + kPanelWidth;  // the last load is a whole vector

  SourceWriter& out = printer.out();
  const int64_t task_count =
      write_task(choices, {{"image", node.shape[0]}, {"band", bands}, {"column_task", tiling.column_tasks}}, out);
  write_band(down, bands, out);
  row.write_stage(target, printer);
  write_epilogue(node, target, printer);
  out.line("constexpr Winograd kShape = {{{},", tiling.initializer());
  out.line("    {}, {}, {}, {}, {}, {}, {}, {}}};", node.shape[1], node.shape[2], row.pitch(), plane(input_pitch),
           output_pitch, plane(output_pitch), passes::kWinogradA, passes::kWinogradB);
  out.line("winograd<kShape>(image, first, end, column_task, scratch, {}, stage, epilogue);",
           printer.pointer_to(node.operands[1].value->source));
  return {.family = "winograd",
          .tasks = task_count,
          .scratch_floats = 36 * plane(input_pitch) + std::max(36 * plane(output_pitch), staged_floats),
          .flops = checked_multiply(work, 2)};
}

}  // namespace camber::codegen
