#include <algorithm>

#include "compiler/backends/cpu/vector_printer.h"
#include "compiler/backends/cpu/writers.h"
#include "compiler/ir/rewrite.h"

namespace camber::codegen::cpu {
namespace {

using namespace ir;

// A kernels::Depthwise.
std::string spell_shape(const Site& site, const std::function<std::string(const Size&)>& spell) {
  const Node& node = site.node;
  const auto& convolution = node.as<Convolution>();
  const auto extent = [&](int axis) {
    const Sizes fields = {node.operands[0].domain[1 + axis], node.shape[1 + axis],
                          node.operands[1].domain[2 + axis], convolution.strides[axis],
                          convolution.dilations[axis],       convolution.padding[axis]};
    return formatted("{{{}}}", joined(fields, ", ", spell));
  };
  const std::string extents = joined(std::array{0, 1}, ", ", extent);
  return formatted("{{{}, {}, {}, {}, {}, {}}}", node.shape[3], node.operands[1].domain[1], extents,
                   site.tiling.tile[0], spell(site.tiling.grid[1]), has_run_time_sizes(node));
}

void write_input(const Node& node, const Target& target, ScalarPrinter& printer) {
  const Operand& input = node.operands[0];
  const int64_t channels = node.shape[3];
  const int64_t lane_count = std::min(channels, target.lanes);
  const Index channel =
      Index::axis(3, divide_up(channels, target.lanes)) * target.lanes + Index::axis(kLaneAxis, lane_count);
  const int64_t depth = node.operands[1].domain[1];
  const Index group = channel / (channels / node.as<Convolution>().groups);
  const Expr value = substitute_axis(input.value, 3, group * depth + Index::axis(4, depth));
  SourceWriter& out = printer.out();
  out.block(
      "const auto input = [=](long i0, long i1, long i2, long i3, long i4, auto lanes) __attribute__((always_inline))",
      [&] { out.line("return {};", VectorPrinter(printer, lane_count, "lanes").print(value)); }, ";");
}

}  // namespace

int64_t write_depthwise(const Site& site, ScalarPrinter& printer) {
  const Node& node = site.node;
  SourceWriter& out = printer.out();
  write_task(site, {"band", "channel_task"}, printer);
  write_band(site, node.shape[0] * node.shape[1], site.tiling.grid[0], printer);
  write_input(node, site.target, printer);
  write_epilogue(site, printer);
  out.line("constexpr Depthwise kShape = {};",
           spell_shape(site, [](const Size& size) { return std::to_string(size.bound()); }));
  const std::string sizes =
      has_run_time_sizes(node) ? ", " + spell_shape(site, std::bind_front(&ScalarPrinter::print_size, &printer)) : "";
  const std::string above = site.group.bands > 0 && node.shape[0] > 1 ? formatted("slab * {} + ", node.shape[1]) : "";
  out.line("depthwise<kShape>({0}first, {0}end, channel_task, {1}, input, epilogue{2});", above,
           printer.pointer_to(node.operands[1].value->source), sizes);
  return 0;
}

}  // namespace camber::codegen::cpu
