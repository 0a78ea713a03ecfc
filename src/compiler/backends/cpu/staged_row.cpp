#include "compiler/backends/cpu/staged_row.h"

#include "compiler/backends/cpu/loop_nest.h"
#include "compiler/ir/access.h"
#include "compiler/ir/rewrite.h"
#include "compiler/passes/packing.h"

namespace camber::codegen {

using namespace ir;

StagedRow::StagedRow(const Graph& graph, const Node& convolution)
    : node_(convolution),
      convolution_(convolution.as<Convolution>()),
      patch_(convolution.operands[1].form == WeightForm::Winograd ? 4 : 1) {
  // A tile only broadcasts its activations, so planar input can stay planar and need never be transposed.
  const Expr source = principal_load(graph, node_.operands[0].value);
  planar_ = patch_ == 1 && source && (channels() == 1 || pace(source->index, 2) < pace(source->index, 3));
}

int64_t StagedRow::window(int axis) const {
  return (node_.operands[1].domain[2 + axis] - 1) * convolution_.dilations[axis] + 1;
}

int64_t StagedRow::padded(int axis) const {
  return (round_up(node_.shape[1 + axis], patch_) - 1) * convolution_.strides[axis] + window(axis);
}

int64_t StagedRow::pitch() const { return round_up(checked_multiply(padded(1), channels()), passes::kPanelWidth); }

std::array<Tiling::Loop, 3> StagedRow::window_loops() const {
  const Shape& weights = node_.operands[1].domain;
  const Tiling::Loop rows = {weights[2], convolution_.dilations[0] * pitch()};
  const Tiling::Loop columns = {weights[3], convolution_.dilations[1] * pixel_stride()};
  if (channels() == 1) return {{{}, rows, columns}};
  if (columns.stride == channels() * channel_stride()) return {{{}, rows, {weights[3] * channels(), channel_stride()}}};
  return {{rows, columns, {channels(), channel_stride()}}};
}

void StagedRow::write_stage(const CpuTarget& target, ScalarPrinter& printer) const {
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
  LoopNest row{.extents = extents,
               .first_loop = 3,
               .first_reduced = 5,
               .pointer = "to",
               .offset = column * pixel_stride() + channel * channel_stride(),
               .result = literal(DType::F32, 0)};

  SourceWriter& out = printer.out();
  const auto body = [&] {
    const Expr is_inside = in_range(y, input.domain[1]);
    out.block(formatted("if (!{})", printer.print(is_inside)), [&] { write_loops(row, target.lanes, printer); });
    row.result = select(in_range(x, input.domain[2]), value, row.result);
    if (is_inside->op == Op::InRange) row.result = assuming(row.result, is_inside);
    out.block("else", [&] { write_loops(row, target.lanes, printer); });
  };
  out.block("const auto stage = [=](f32* to, long i0, long i1, long i2)", body, ";");
}

}  // namespace camber::codegen
