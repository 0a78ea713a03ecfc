#include <algorithm>

#include "compiler/codegen/cpu/families.h"
#include "compiler/codegen/cpu/loop_nest.h"
#include "compiler/codegen/cpu/tiling.h"
#include "compiler/ir/access.h"
#include "compiler/ir/rewrite.h"
#include "compiler/passes/packing.h"

namespace camber::codegen {
namespace {

using namespace ir;

constexpr int64_t kBandFloats = 64 << 10;  // of staged input, for it to stay in the second-level cache
constexpr int64_t kAmplePixels = 128;      // in a band, past which fetching the weights again costs nothing

// One row of one group's padded input, as it lies in scratch.
class StagedRow {
 public:
  StagedRow(const Graph& graph, const Node& node) : node_(node), convolution_(node.as<Convolution>()) {
    // Planar input is staged planar, so that it is read a vector at a time and never transposed.
    const Expr source = principal_load(graph, node.operands[0].value);
    planar_ = source && (channels() == 1 || pace(source->index, 2) < pace(source->index, 3));
  }

  int64_t channels() const { return node_.operands[1].domain[1]; }
  int64_t window(int axis) const { return (node_.operands[1].domain[2 + axis] - 1) * convolution_.dilations[axis] + 1; }
  int64_t padded(int axis) const { return (node_.shape[1 + axis] - 1) * convolution_.strides[axis] + window(axis); }
  int64_t pixel_stride() const { return planar_ ? 1 : channels(); }
  int64_t channel_stride() const { return planar_ ? padded(1) : 1; }
  int64_t pitch() const { return round_up(checked_multiply(padded(1), channels()), passes::kPanelWidth); }

  // Over [image, group, y] and then the row's two axes in storage order.
  LoopNest loops() const {
    const Operand& input = node_.operands[0];
    const Shape extents = {input.domain[0], convolution_.groups, padded(0), planar_ ? channels() : padded(1),
                           planar_ ? padded(1) : channels()};
    const Indices axes = axes_of(extents);
    const Index& column = axes[planar_ ? 4 : 3];
    const Index& channel = axes[planar_ ? 3 : 4];
    const Index y = axes[2] - convolution_.padding[0];
    const Index x = column - convolution_.padding[1];
    const Expr value = substitute(
        input.value, {axes[0], clamp(y, input.domain[1]), clamp(x, input.domain[2]), axes[1] * channels() + channel});
    const Expr inside = apply(Op::And, {in_range(y, input.domain[1]), in_range(x, input.domain[2])});
    return {.extents = extents,
            .first_loop = 3,
            .first_reduced = 5,
            .pointer = "to",
            .offset = column * pixel_stride() + channel * channel_stride(),
            .result = select(inside, value, literal(DType::F32, 0))};
  }

  // From a window's corner to its elements, in the order in which the weights are packed.
  std::array<Tiling::Loop, 3> window_loops() const {
    const Shape& weights = node_.operands[1].domain;
    const Tiling::Loop rows = {weights[2], convolution_.dilations[0] * pitch()};
    const Tiling::Loop columns = {weights[3], convolution_.dilations[1] * pixel_stride()};
    if (channels() == 1) return {{{}, rows, columns}};
    if (columns.stride == channels() * channel_stride())
      return {{{}, rows, {weights[3] * channels(), channel_stride()}}};
    return {{rows, columns, {channels(), channel_stride()}}};
  }

 private:
  const Node& node_;
  const Convolution& convolution_;
  bool planar_ = false;
};

}  // namespace

Schedule write_convolution(const Node& node, const CpuTarget& target, ScalarPrinter& printer) {
  const auto& convolution = node.as<Convolution>();
  const StagedRow row(printer.graph(), node);
  const NodeId weights = node.operands[1].value->source;
  const DType weight_type = storage_type(printer.graph()[weights]);
  const int64_t height = node.shape[1];
  const int64_t width = node.shape[2];
  const int64_t row_step = convolution.strides[0];

  Tiling tiling{.columns = node.shape[3] / convolution.groups, .depth = row.window_loops()};
  const int64_t work = checked_multiply(element_count(node.shape), tiling.depth_count());
  const int64_t planes = node.shape[0] * convolution.groups;
  const int64_t tasks = divide_up(tasks_for(work), planes);
  // A band is at least as tall as its overlap with the next, or staging would outweigh the arithmetic.
  const int64_t overlap = std::max<int64_t>(divide_up(row.window(0), row_step) - 1, 1);
  const int64_t rows_that_fit = std::max((kBandFloats / row.pitch() - row.window(0)) / row_step + 1, overlap);
  const int64_t bands =
      std::max(divide_up(height, rows_that_fit), std::min({tasks, divide_up(height, 2 * overlap), height * width / kAmplePixels}));
  choose_tile(tiling, height / bands * width, weight_type, target);
  choose_column_tasks(tiling, height / bands * width, divide_up(tasks, bands), weight_type, target);
  const int64_t staged_floats =
      checked_multiply((divide_up(height, bands) - 1) * row_step + row.window(0), row.pitch());

  SourceWriter& out = printer.out();
  out.block(
      "const auto stage = [=](f32* to, long i0, long i1, long i2)",
      [&] { write_loops(row.loops(), target.lanes, printer); }, ";");
  write_epilogue(node, target, printer);
  out.line("constexpr Convolution kShape = {{.tiling = {},", tiling.initializer());
  out.line("    .groups = {}, .height = {}, .width = {}, .bands = {}, .row_step = {}, .window_rows = {},",
           convolution.groups, height, width, bands, row_step, row.window(0));
  out.line("    .row_pitch = {}, .pixel_step = {}, .widened_offset = {}}};", row.pitch(),
           convolution.strides[1] * row.pixel_stride(), staged_floats);
  out.line("convolution<kShape>(task, scratch, {}, stage, epilogue);", printer.pointer_to(weights));
  return {.family = "convolution",
          .tasks = planes * bands * tiling.column_tasks,
          .scratch_floats = staged_floats + tiling.widened_floats,
          .flops = checked_multiply(work, 2)};
}

}  // namespace camber::codegen
