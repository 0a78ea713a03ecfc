// The CPU's rows of the table. A matmul's or a convolution's name is that of its template in kernels/.
#include "compiler/backends/cpu/micro_kernels.h"

#include <array>

#include "compiler/backends/cpu/int16.h"
#include "compiler/backends/cpu/tilings.h"
#include "compiler/backends/cpu/winograd_weights.h"
#include "compiler/backends/cpu/writers.h"
#include "compiler/ir/access.h"
#include "compiler/schedule/packing.h"

namespace camber::codegen::cpu {
namespace {

bool suits_dot(const ir::Graph& graph, const ir::Node& node) {
  const ir::MatMulSizes sizes = sizes_of(node);
  const ir::Expr left = over_matrices(node.operands[0]);
  const ir::Expr& weights = node.operands[1].value;
  return sizes.columns == 1 && sizes.depth.is_constant() && sizes.depth >= 32 && sizes.depth <= 8192 &&
         weights->op == ir::Op::Load && loads_only_constants(graph, weights) &&
         (left->op != ir::Op::Load || left->index.stride(2) == 1);
}

}  // namespace

MicroKernels micro_kernels() {
  using ir::kInt16Arithmetic;
  // clang-format off
  static const auto kRows = std::to_array<Row>({
      {{.name = "map", .operations = kMap, .fuses = true, .tilings = loop_tilings}, write_loop_nest},
      {{.name = "reduce", .operations = kReduce, .fuses = true, .tilings = loop_tilings}, write_loop_nest},

      {{.name = "matmul", .operations = kMatMul, .fuses = true, .pack = pack_in_panels, .tilings = matmul_tilings},
       write_matmul},
      {{.name = "dot", .operations = kMatMul, .fuses = true, .accepts = suits_dot, .pack = pack_depth_inside,
        .cost = [](const Site&) { return 0.5; }, .tilings = matmul_tilings}, write_matmul},
      {{.name = "integer_matmul", .operations = kMatMul, .arithmetic = kInt16Arithmetic, .needs = kInt16Pairs,
        .fuses = true, .accepts = suits_int16, .pack = pack_in_pairs, .cost = int16_cost<32, 16>,
        .tilings = matmul_tilings}, write_matmul},
      {{.name = "int16_matmul", .operations = kMatMul, .arithmetic = kInt16Arithmetic, .precision = Precision::Fast,
        .needs = kInt16Pairs, .fuses = true, .accepts = suits_int16, .pack = pack_in_pairs, .cost = int16_cost<48, 32>,
        .tilings = matmul_tilings}, write_matmul},

      {{.name = "convolution", .operations = kDenseConvolution, .fuses = true, .pack = pack_in_panels,
        .tilings = convolution_tilings}, write_convolution},
      {{.name = "convolution", .operations = kGroupedConvolution, .pack = pack_in_panels,
        .tilings = convolution_tilings}, write_convolution},
      {{.name = "winograd", .operations = kDenseConvolution, .precision = Precision::Fast, .needs = kCheapTransforms,
        .accepts = suits_winograd, .pack = pack_for_winograd, .cost = winograd_cost, .tilings = winograd_tilings},
       write_winograd},
      {{.name = "depthwise", .operations = kDepthwiseConvolution, .fuses = true, .pack = pack_in_panels,
        .tilings = depthwise_tilings}, write_depthwise},

      {{.name = "scan", .operations = kScan, .tilings = row_tilings}, write_scan},
      {{.name = "sort", .operations = kSort, .tilings = row_tilings}, write_sort},
      {{.name = "scatter", .operations = kScatter}, write_scatter},
      {{.name = "suppress", .operations = kSuppress, .tilings = row_tilings}, write_suppress},
      {{.name = "filter", .operations = kFilter, .tilings = row_tilings}, write_filter},
  });
  // clang-format on
  return pointers_to(kRows);
}

}  // namespace camber::codegen::cpu
