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

constexpr int64_t kBandFloats = 48 << 10;  // of rows, for them to stay in the second-level cache beside the weights
constexpr int64_t kAmpleTiles = 16;        // in a band, past which fetching the weights again costs nothing

// An operand over [matrix, row, column].
Expr over_matrices(const Operand& operand) {
  const Shape batch(operand.domain.begin(), operand.domain.end() - 2);
  Indices position = unflatten(Index::axis(0, element_count(batch)), batch);
  for (const Index& axis : axes_of({operand.domain.end() - 2, operand.domain.end()}, 1)) position.push_back(axis);
  return substitute(operand.value, position);
}

bool can_be_read_in_place(const Graph& graph, const Expr& left) {
  return left->op == Op::Load && storage_type(graph[left->source]) == DType::F32 && left->index.stride(1) &&
         left->index.stride(2);
}

// Defines name(matrix), the address of that matrix's first element.
void write_matrix_start(std::string_view name, const Expr& read, ScalarPrinter& printer) {
  const Expr first = substitute_axis(substitute_axis(read, 1, 0), 2, 0);
  SourceWriter& out = printer.out();
  const auto body = [&] {
    const std::string offset = printer.print(first->index);
    out.line("return {} + ({});", printer.pointer_to(read->source), offset);
  };
  out.block(formatted("const auto {} = [=](long i0)", name), body, ";");
}

}  // namespace

Schedule write_product(const Node& node, const CpuTarget& target, ScalarPrinter& printer) {
  const int64_t depth = node.operands[0].domain.back();
  const int64_t rows = node.shape.end()[-2];
  const int64_t matrices = element_count(node.shape) / rows / node.shape.back();
  const Expr left = over_matrices(node.operands[0]);
  const Expr right = over_matrices(node.operands[1]);
  const DType weight_type = storage_type(printer.graph()[right->source]);
  const bool staged = !can_be_read_in_place(printer.graph(), left);
  const int64_t row_stride = staged ? round_up(depth, passes::kPanelWidth) : left->index.stride(1).value_or(0);

  Tiling tiling{.columns = node.shape.back()};
  tiling.depth[2] = {depth, staged ? 1 : left->index.stride(2).value_or(0)};
  choose_tile(tiling, rows, weight_type, target);

  // Fetching a cold weight takes as long as multiplying it with several rows.
  const int64_t work = checked_multiply(matrices * std::max<int64_t>(rows, 8), depth * tiling.columns);
  const int64_t tasks = divide_up(tasks_for(work), matrices);
  const int64_t tiles = rows / tiling.tile_rows;
  const int64_t blocks = divide_up(tiling.columns, tiling.tile_vectors * target.lanes);
  const int64_t bands =
      std::min(tiles, std::max({divide_up(rows * depth, kBandFloats), std::min(tasks, tiles / kAmpleTiles),
                                std::min(divide_up(tasks, blocks), tiles / 4)}));
  choose_column_tasks(tiling, rows / bands, divide_up(tasks, bands), weight_type, target);
  const int64_t tallest_band = divide_up(tiles, bands) * tiling.tile_rows + rows % tiling.tile_rows;
  const int64_t staged_floats = staged ? tallest_band * row_stride : 0;

  SourceWriter& out = printer.out();
  if (staged) {
    const LoopNest row{.extents = {matrices, rows, depth},
                       .first_loop = 2,
                       .first_reduced = 3,
                       .pointer = "to",
                       .offset = Index::axis(2, depth),
                       .result = left};
    out.block(
        "const auto left = [=](f32* to, long i0, long i1)", [&] { write_loops(row, target.lanes, printer); }, ";");
  } else {
    write_matrix_start("left", left, printer);
  }
  write_matrix_start("right", right, printer);
  write_epilogue(node, target, printer);
  out.line("constexpr Product kShape = {{.tiling = {},", tiling.initializer());
  out.line("    .rows = {}, .bands = {}, .row_stride = {}, .staged = {}, .widened_offset = {}}};", rows, bands,
           row_stride, staged, staged_floats);
  out.line("product<kShape>(task, scratch, left, right, epilogue);");
  return {.family = "product",
          .tasks = matrices * bands * tiling.column_tasks,
          .scratch_floats = staged_floats + tiling.widened_floats,
          .flops = checked_multiply(element_count(node.shape), 2 * depth)};
}

}  // namespace camber::codegen
