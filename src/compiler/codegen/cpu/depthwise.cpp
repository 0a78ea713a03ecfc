#include <algorithm>

#include "compiler/codegen/cpu/families.h"
#include "compiler/codegen/cpu/tiling.h"
#include "compiler/codegen/cpu/vector_printer.h"
#include "compiler/ir/rewrite.h"

namespace camber::codegen {
namespace {

using namespace ir;

constexpr int64_t kMaxTilePixels = 8;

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

  int64_t span(int64_t outputs) const { return (outputs - 1) * stride + (taps - 1) * dilation + 1; }
  std::string initializer() const {
    return formatted("{{{}, {}, {}, {}, {}, {}}}", input, output, taps, stride, dilation, padding);
  }
};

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

Schedule write_depthwise(const Node& node, const CpuTarget& target, ScalarPrinter& printer) {
  const Extent y(node, 0);
  const Extent x(node, 1);
  const int64_t rows = node.shape[0] * y.output;
  const int64_t channels = node.shape[3];
  const int64_t work = checked_multiply(element_count(node.shape), y.taps * x.taps);
  const int64_t bands = std::min(tasks_for(2 * work), rows);
  const int64_t channel_tasks = std::min(tasks_for(2 * work) / bands, divide_up(channels, 16));
  const int64_t most_pixels = std::clamp<int64_t>(target.registers - x.taps - 1, 4, getenv("K_P") ? atoi(getenv("K_P")) : kMaxTilePixels);
  const int64_t tile_pixels = divide_up(x.output, divide_up(x.output, most_pixels));

  SourceWriter& out = printer.out();
  write_input(node, target, printer);
  write_epilogue(node, target, printer);
  out.line("constexpr Depthwise kShape = {{.channels = {}, .y = {}, .x = {},", channels, y.initializer(), x.initializer());
  out.line("    .tile_pixels = {}, .channel_tasks = {}}};", tile_pixels, channel_tasks);
  out.line("depthwise<kShape>(share({0}, task / {1}, {2}), share({0}, task / {1} + 1, {2}), task % {1}, {3}, input, epilogue);",
           rows, channel_tasks, bands, printer.pointer_to(node.operands[1].value->source));
  return {.family = "depthwise", .tasks = bands * channel_tasks, .flops = checked_multiply(work, 2)};
}

}  // namespace camber::codegen
