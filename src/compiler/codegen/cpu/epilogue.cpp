#include "compiler/codegen/cpu/families.h"
#include "compiler/codegen/cpu/vector_printer.h"
#include "compiler/ir/rewrite.h"

namespace camber::codegen {

using namespace ir;

void write_epilogue(const Node& node, const CpuTarget& target, ScalarPrinter& printer) {
  const Shape leading(node.shape.begin(), node.shape.end() - 1);
  const int64_t columns = node.shape.back();
  const int64_t lane_count = std::min(columns, target.lanes);
  const Index lane = Index::axis(kLaneAxis, lane_count);
  const Index row = Index::axis(0, element_count(leading));
  const Index column = Index::axis(1, columns) + lane;

  Indices position = unflatten(row, leading);
  position.push_back(column);
  const Expr result = with_vector_accumulator(substitute(node.result, position), lane);
  printer.out().block(
      "const auto epilogue = [=](Vec acc, long i0, long i1, auto lanes) __attribute__((always_inline))",
      [&] { VectorPrinter(printer, lane_count, "lanes").store("out", row * columns + column, result); }, ";");
}

}  // namespace camber::codegen
