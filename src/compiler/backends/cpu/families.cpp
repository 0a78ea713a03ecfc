#include "compiler/backends/cpu/families.h"

#include <algorithm>

#include "compiler/backends/cpu/vector_printer.h"
#include "compiler/ir/rewrite.h"

namespace camber::codegen {

using namespace ir;

int64_t write_task(const Choices& choices, const std::vector<TaskDigit>& digits, SourceWriter& out) {
  int64_t tasks = 1;
  for (size_t place = digits.size(); place-- > 0;) {
    const auto [name, count] = digits[place];
    const bool varies = !choices.bands && count > 1;
    out.line("const long {} = {};", name, varies ? formatted("task / {} % {}", tasks, count) : "0");
    if (varies) tasks = checked_multiply(tasks, count);
  }
  return tasks;
}

void write_band(int64_t rows, int64_t bands, SourceWriter& out, int64_t multiple) {
  out.line("const long first = share({}, band, {}) * {};", rows / multiple, bands, multiple);
  out.line("const long end = band == {} ? {} : share({}, band + 1, {}) * {};", bands - 1, rows, rows / multiple, bands,
           multiple);
}

bool is_light(const Expr& epilogue) {
  constexpr size_t kMostParts = 20;
  const auto is_quick = [](const Expr& part) {
    if (part->op == Op::Load) return part->index.is_affine();
    return part->dtype == DType::F32 && (part->op <= Op::Round || (part->op >= Op::Add && part->op <= Op::Mul) ||
                                         part->op == Op::Min || part->op == Op::Max);
  };
  const std::vector<Expr> parts = parts_of(epilogue);
  return epilogue->dtype == DType::F32 && parts.size() <= kMostParts && std::ranges::all_of(parts, is_quick);
}

void write_epilogue(const Node& node, const CpuTarget& target, ScalarPrinter& printer) {
  const auto first_row_axis = node.is<MatMul>() ? node.shape.end() - 2 : node.shape.begin();
  const Shape batch(node.shape.begin(), first_row_axis);
  const Shape rows(first_row_axis, node.shape.end() - 1);
  const int64_t columns = node.shape.back();
  const int64_t lane_count = std::min(columns, target.lanes);
  const Index lane = Index::axis(kLaneAxis, lane_count);

  Indices position = unflatten(Index::axis(0, element_count(batch)), batch);
  for (const Index& axis : unflatten(Index::axis(1, element_count(rows)), rows)) position.push_back(axis);
  position.push_back(Index::axis(2, columns) + lane);
  const Expr result = with_vector_accumulator(substitute(node.result, position), lane);
  printer.out().block(
      "const auto epilogue = [=](Vec acc, long i1, long i2, auto lanes) __attribute__((always_inline))",
      [&] { VectorPrinter(printer, lane_count, "lanes").store("out", flatten(position, node.shape), result); }, ";");
}

}  // namespace camber::codegen
