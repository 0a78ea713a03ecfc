#include <algorithm>

#include "compiler/codegen/cpu/families.h"
#include "compiler/codegen/cpu/tiling.h"
#include "compiler/codegen/cpu/vector_printer.h"
#include "compiler/ir/rewrite.h"

namespace camber::codegen {
namespace {

using namespace ir;

constexpr int64_t kStagedFloats = 8 << 10;  // for them to stay in the first-level cache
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
  const int64_t images = node.shape[0];
  const int64_t channels = node.shape[3];
  const int64_t pitch = checked_multiply(x.span(x.output), target.lanes);
  const int64_t work = checked_multiply(element_count(node.shape), y.taps * x.taps);

  // A band is at least as tall as its overlap with the next, or staging would outweigh the arithmetic.
  const int64_t rows_that_fit = (kStagedFloats / pitch - y.span(1)) / y.stride + 1;
  const int64_t bands = divide_up(y.output, std::max(rows_that_fit, divide_up(y.span(1), y.stride)));
  const int64_t channel_tasks = std::min(divide_up(tasks_for(2 * work), images * bands), divide_up(channels, 16));
  const int64_t tile_pixels = divide_up(x.output, divide_up(x.output, kMaxTilePixels));

  SourceWriter& out = printer.out();
  write_input(node, target, printer);
  write_epilogue(node, target, printer);
  out.line("constexpr Depthwise kShape = {{.channels = {}, .y = {}, .x = {},", channels, y.initializer(),
           x.initializer());
  out.line("    .tile_pixels = {}, .bands = {}, .channel_tasks = {}}};", tile_pixels, bands, channel_tasks);
  out.line("depthwise<kShape>(task, scratch, {}, input, epilogue);",
           printer.pointer_to(node.operands[1].value->source));
  return {.family = "depthwise",
          .tasks = images * bands * channel_tasks,
          .scratch_floats = checked_multiply(y.span(divide_up(y.output, bands)), pitch),
          .flops = checked_multiply(work, 2)};
}

}  // namespace camber::codegen
