// The CPU's rows of the table.
#include "compiler/backends/cpu/micro_kernels.h"

#include <array>

#include "compiler/backends/cpu/integer_weights.h"
#include "compiler/backends/cpu/scaled_weights.h"
#include "compiler/backends/cpu/small_winograd.h"
#include "compiler/backends/cpu/tilings.h"
#include "compiler/backends/cpu/winograd_weights.h"
#include "compiler/backends/cpu/writers.h"
#include "compiler/ir/access.h"
#include "compiler/ir/contractions.h"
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

// Each element is fetched for several taps and lanes, so it should cost no more than a load.
bool reads_channels_in_place(const ir::Graph& /*graph*/, const ir::Node& node) {
  const ir::Expr& input = node.operands[0].value;
  return input->op == ir::Op::Load && input->index.stride(3) == 1;
}

// The register tile would leave lanes idle, or have a single vector. Every vector must hold groups in one pattern,
// whose inputs lie near enough for a shuffle.
double narrow_groups_cost(const Site& site) {
  const int64_t outputs = site.node.shape[3] / site.node.as<ir::Convolution>().groups;
  return site.target.lanes % outputs == 0 && site.node.operands[1].domain[1] <= 2 * outputs ? 0.7 : kNever;
}

// One way to multiply integers, which gives the table a row for matmuls and two for convolutions.
struct Integers {
  std::string_view matmul;
  std::string_view convolution;
  Features needs = 0;
  double cost = 1;  // of a term, the padding included
  Products products;
};

using Form = Products::Form;

// clang-format off
constexpr auto kIntegers = std::to_array<Integers>({
    {"integer_matmul", "integer_convolution", 0, 0.8, kPairProducts},
    {"int8_matmul", "int8_convolution", kAvx2Bytes, 0.55, {"Avx2Products", DType::U8, 4, Form::Saturating, 2}},
    {"vnni_matmul", "vnni_convolution", kVnni, 0.25, {"VnniProducts", DType::U8, 4}},
    {"amx_matmul", "amx_convolution", kAmx, 0.1, {"AmxProducts", DType::U8, 64, Form::Matrices}},
    {"sdot_matmul", "sdot_convolution", kDotProduct, 0.25, {"DotProducts", DType::I8, 4}},
    {"i8mm_matmul", "i8mm_convolution", kI8mm, 0.16, {"I8mmProducts", DType::I8, 8, Form::Blocks}},
});
// clang-format on

double integer_cost(const Integers& integers, const Site& site) {
  const ir::Node& node = site.node;
  // Arm has no instruction for pairs, which it multiplies only where float32 would round their sums.
  if (integers.needs == 0 && !site.target.has(kInt16Pairs)) return 1.5;
  // A matrix unit is no quicker than vectors at a few rows, where the time goes into fetching the weights.
  if (integers.products.form == Form::Matrices && node.shape.end()[-2] < 6) return 1;
  return integers.cost * integers.products.padding_of(node);
}

template <size_t Number>
void add_integer_rows(std::vector<Row>& rows) {
  static constexpr const Integers& kOwn = kIntegers[Number];
  constexpr DType kLeft = kOwn.products.activations;
  Row row = {{.name = kOwn.matmul,
              .operations = kMatMul,
              .arithmetic = {kLeft, kLeft == DType::I16 ? kLeft : DType::I8, DType::I32},
              .needs = kOwn.needs,
              .fuses = true,
              .accepts = [](const ir::Graph& graph,
                            const ir::Node& node) { return suits_integers(kOwn.products, graph, node); },
              .pack = [](Packer& packer, ir::Node& node) { pack_integers(kOwn.products, packer, node); },
              .cost = [](const Site& site) { return integer_cost(kOwn, site); },
              .tilings = matmul_tilings},
             write_matmul,
             kOwn.products};
  rows.push_back(row);
  row.name = kOwn.convolution;
  row.tilings = convolution_tilings;
  row.write = write_convolution;
  for (const Operations operation : {kDenseConvolution, kGroupedConvolution}) {
    row.operations = operation;
    row.fuses = operation == kDenseConvolution;
    rows.push_back(row);
  }
  if constexpr (Number + 1 < kIntegers.size()) add_integer_rows<Number + 1>(rows);
}

// One way for `fast` to multiply numbers that it has scaled into 16 bits.
struct Scaled {
  std::string_view name;
  Operations operation = kMatMul;
  Features needs = 0;
  double cost = 1;  // of a term
  Products products;
};

constexpr Products kHalfProducts = {"HalfProducts", DType::F16, 8, Form::Halves};

// clang-format off
constexpr auto kScaled = std::to_array<Scaled>({
    // The cost is that of AVX2 without VNNI, which gains least.
    {"int16_matmul", kMatMul, kInt16Pairs, 0.8, {"ScaledPairProducts", DType::I16, 2, Form::Lanes, 1}},
    {"amx_int16_matmul", kMatMul, kAmx, 0.2, {"AmxPartProducts", DType::I16, 64, Form::Matrices}},
    {"float16_matmul", kMatMul, kFloat16Vectors, 0.6, kHalfProducts},
    {"float16_convolution", kDenseConvolution, kFloat16Vectors, 0.6, kHalfProducts},
});
// clang-format on

template <size_t Number>
void add_scaled_rows(std::vector<Row>& rows) {
  static constexpr const Scaled& kOwn = kScaled[Number];
  constexpr DType kType = kOwn.products.activations;
  constexpr bool kIsMatMul = kOwn.operation == kMatMul;
  rows.push_back({{.name = kOwn.name,
                   .operations = kOwn.operation,
                   .arithmetic = {kType, kType, kType == DType::F16 ? kType : DType::I32},
                   .precision = Precision::Fast,
                   .needs = kOwn.needs,
                   // A convolution scales a band at a time, and a fusion group's bands depend on the threads.
                   .fuses = kIsMatMul,
                   .accepts = [](const ir::Graph& graph,
                                 const ir::Node& node) { return suits_scaling(kOwn.products, graph, node); },
                   .pack = [](Packer& packer, ir::Node& node) { pack_scaled(kOwn.products, packer, node); },
                   .cost = [](const Site& site) { return scaled_cost(kOwn.products, kOwn.cost, site); },
                   .tilings = kIsMatMul ? matmul_tilings : convolution_tilings},
                  kIsMatMul ? write_matmul : write_convolution,
                  kOwn.products});
  if constexpr (Number + 1 < kScaled.size()) add_scaled_rows<Number + 1>(rows);
}

std::vector<Row> all_rows() {
  // clang-format off
  std::vector<Row> rows = {
      {{.name = "map", .operations = kMap, .fuses = true, .tilings = loop_tilings}, write_loop_nest},
      {{.name = "reduce", .operations = kReduce, .fuses = true, .tilings = loop_tilings}, write_loop_nest},

      {{.name = "matmul", .operations = kMatMul, .fuses = true, .pack = pack_in_panels, .tilings = matmul_tilings},
       write_matmul},
      {{.name = "dot", .operations = kMatMul, .fuses = true, .accepts = suits_dot, .pack = pack_depth_inside,
        .cost = [](const Site&) { return 0.5; }, .tilings = matmul_tilings}, write_matmul},

      {{.name = "convolution", .operations = kDenseConvolution, .fuses = true, .pack = pack_in_panels,
        .tilings = convolution_tilings}, write_convolution},
      {{.name = "convolution", .operations = kGroupedConvolution, .pack = pack_in_panels,
        .tilings = convolution_tilings}, write_convolution},
      {{.name = "small_winograd", .operations = kDenseConvolution, .accepts = suits_small_winograd,
        .pack = pack_for_small_winograd, .cost = small_winograd_cost, .tilings = small_winograd_tilings},
       write_small_winograd},
      {{.name = "winograd", .operations = kDenseConvolution, .precision = Precision::Fast, .needs = kCheapTransforms,
        .accepts = suits_winograd, .pack = pack_for_winograd, .cost = winograd_cost, .tilings = winograd_tilings},
       write_winograd},
      {{.name = "integer_winograd", .operations = kDenseConvolution, .arithmetic = ir::kInt16Arithmetic,
        .needs = kCheapTransforms | kInt16Pairs, .accepts = suits_integer_winograd, .pack = pack_for_integer_winograd,
        .cost = integer_winograd_cost, .tilings = winograd_tilings}, write_winograd, kPairProducts},
      {{.name = "depthwise", .operations = kDepthwiseConvolution, .fuses = true, .pack = pack_in_panels,
        .tilings = depthwise_tilings}, write_depthwise},
      {{.name = "narrow_groups", .operations = kGroupedConvolution, .fuses = true, .accepts = reads_channels_in_place,
        .pack = pack_across_groups, .cost = narrow_groups_cost, .tilings = depthwise_tilings}, write_depthwise},

      {{.name = "scan", .operations = kScan, .tilings = row_tilings}, write_scan},
      {{.name = "sort", .operations = kSort, .tilings = row_tilings}, write_sort},
      {{.name = "scatter", .operations = kScatter}, write_scatter},
      {{.name = "suppress", .operations = kSuppress, .tilings = row_tilings}, write_suppress},
      {{.name = "filter", .operations = kFilter, .tilings = row_tilings}, write_filter},
  };
  // clang-format on
  add_scaled_rows<0>(rows);
  add_integer_rows<0>(rows);
  return rows;
}

}  // namespace

const Products& products_of(const Site& site) { return Row::of(site).products; }

MicroKernels micro_kernels() {
  static const std::vector<Row> kRows = all_rows();
  return pointers_to(kRows);
}

}  // namespace camber::codegen::cpu
