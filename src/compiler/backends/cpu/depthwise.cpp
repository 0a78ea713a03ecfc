#include <algorithm>

#include "compiler/backends/cpu/families.h"
#include "compiler/backends/cpu/tiling.h"
#include "compiler/backends/cpu/vector_printer.h"
#include "compiler/ir/rewrite.h"

namespace camber::codegen {
namespace {

using namespace ir;

// The compiler's side of kernels::Extent.
struct Extent {
  int64_t input, output, taps, stride, dilation, padding;

  Extent(const Node& node, int axis)
      : input(node.operands[0].domain[1 + axis]),
        output(node.shape[1 + axis]),
        taps(node.operands[1].domain[2 + axis]),
        stride(node.as<Convolution>().strides[axis]),
        dilation(node.as<Convolution>().dilations[axis]),
        padding(node.as<Convolution>().padding[axis]) {}

  std::string initializer() const {
    return formatted("{{{}, {}, {}, {}, {}, {}}}", input, output, taps, stride, dilation, padding);
  }
};

// A row of taps and one input stay in registers beside the sums.
int64_t widest_tile(const Extent& x, const CpuTarget& target, int rank) {
  constexpr std::array<int64_t, 4> kWidths = {16, 8, 12, 6};
  return std::clamp<int64_t>(target.registers - x.taps - 1, 4, kWidths[rank % kWidths.size()]);
}

void write_input(const Node& node, const CpuTarget& target, ScalarPrinter& printer) {
  const Operand& input = node.operands[0];
  const int64_t channels = node.shape[3];
  const int64_t lane_count = std::min(channels, target.lanes);
  const Index channel =
      Index::axis(3, divide_up(channels, target.lanes)) * target.lanes + Index::axis(kLaneAxis, lane_count);
  const Expr value = substitute_axis(input.value, 3, channel / (channels / input.domain[3]));
  SourceWriter& out = printer.out();
  out.block(
      "const auto input = [=](long i0, long i1, long i2, long i3, auto lanes) __attribute__((always_inline))",
      [&] { out.line("return {};", VectorPrinter(printer, lane_count, "lanes").print(value)); }, ";");
}

}  // namespace

Schedule write_depthwise(const Node& node, const CpuTarget& target, const Choices& choices, ScalarPrinter& printer) {
  const Extent y(node, 0);
  const Extent x(node, 1);
  const int64_t rows = node.shape[0] * y.output;
  const int64_t channels = node.shape[3];
  const int64_t work = checked_multiply(element_count(node.shape), y.taps * x.taps);
  const int64_t bands = std::min(tasks_for(2 * work), rows);
  const int64_t channel_tasks = choices.bands ? 1 : std::min(tasks_for(2 * work) / bands, divide_up(channels, 16));
  const int64_t tile_pixels = divide_up(x.output, divide_up(x.output, widest_tile(x, target, choices.rank)));

  SourceWriter& out = printer.out();
  const int64_t tasks = write_task(choices, {{"band", bands}, {"channel_task", channel_tasks}}, out);
  if (!choices.bands) write_band(rows, bands, out);
  write_input(node, target, printer);
  write_epilogue(node, target, printer);
  out.line("constexpr Depthwise kShape = {{{}, {}, {}, {}, {}}};", channels, y.initializer(), x.initializer(),
           tile_pixels, channel_tasks);
  out.line("depthwise<kShape>(first, end, channel_task, {}, input, epilogue);",
           printer.pointer_to(node.operands[1].value->source));
  return {.family = "depthwise", .tasks = tasks, .flops = checked_multiply(work, 2)};
}

}  // namespace camber::codegen
