#include "compiler/backends/gpu/micro_kernels.h"

#include <array>

#include "compiler/backends/gpu/attention.h"
#include "compiler/backends/gpu/block_tilings.h"
#include "compiler/backends/gpu/register_tilings.h"
#include "compiler/passes/bytes.h"
#include "compiler/passes/materialise.h"
#include "compiler/passes/sorting.h"
#include "compiler/schedule/packing.h"

namespace camber::codegen::gpu {
namespace {

// In the order in which neighbouring threads read them.
template <bool InTexels>
void pack_for_threads(Packer& packer, ir::Node& node) {
  if (has_few_rows(node) && !is_grouped(node)) return pack_depth_inside(packer, node);
  InTexels ? pack_in_texels(packer, node) : pack_columns_inside(packer, node);
}

}  // namespace

std::span<const passes::Pass> passes() {
  static constexpr auto kPasses = std::to_array<passes::Pass>({
      {"store_in_bytes", passes::store_in_bytes},
      {"sort_scatters", passes::sort_scatters},
      {"merge_long_sorts", passes::merge_long_sorts},
      {"materialise_operands", passes::materialise_operands},
      {"limit_sources", passes::limit_sources},
      {"split_in_place_epilogues", passes::split_in_place_epilogues},
  });
  return kPasses;
}

std::vector<Row> float32_rows(bool in_texels) {
  constexpr Operations kUngrouped = kMatMul | kDenseConvolution;
  constexpr Operations kContractions = kUngrouped | kGroupedConvolution | kDepthwiseConvolution;
  const auto pack = in_texels ? pack_for_threads<true> : pack_for_threads<false>;
  // clang-format off
  return {
      {{.name = "map", .operations = kMap, .fuses = true, .tilings = map_tilings}, write_register_tiles},
      {{.name = "reduce_rows", .operations = kReduce, .fuses = true, .cost = along_depth_cost,
        .tilings = along_depth_tilings}, write_register_tiles},
      {{.name = "reduce_columns", .operations = kReduce, .fuses = true, .tilings = across_depth_tilings},
       write_register_tiles},

      {{.name = "attention", .operations = kMatMul, .loops_over_barriers = true, .accepts = suits_attention,
        .absorbs = absorbed_by_attention, .cost = [](const Site&) { return 0.1; }, .tilings = attention_tilings},
       write_attention},
      {{.name = "shared_matmul", .operations = kUngrouped, .loops_over_barriers = true, .pack = pack,
        .cost = shared_tile_cost, .tilings = shared_tilings}, write_shared_tiles},
      {{.name = "window", .operations = kContractions, .fuses = true, .pack = pack, .cost = window_cost,
        .tilings = window_tilings}, write_register_tiles},
      {{.name = "matvec", .operations = kContractions, .fuses = true, .pack = pack, .cost = along_depth_cost,
        .tilings = along_depth_tilings}, write_register_tiles},
      {{.name = "matmul", .operations = kContractions, .fuses = true, .pack = pack, .tilings = matmul_tilings},
       write_register_tiles},

      {{.name = "scan", .operations = kScan}, write_scan},
      {{.name = "sort", .operations = kSort}, write_sort},
      {{.name = "scatter", .operations = kScatter}, write_scatter},
      {{.name = "suppress", .operations = kSuppress, .loops_over_barriers = true}, write_suppress},
      {{.name = "filter", .operations = kFilter, .loops_over_barriers = true}, write_filter},
  };
  // clang-format on
}

}  // namespace camber::codegen::gpu
