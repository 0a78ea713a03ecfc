#include "compiler/backends/cpu/families.h"
#include "compiler/backends/cpu/loop_nest.h"
#include "compiler/backends/cpu/tiling.h"
#include "compiler/ir/access.h"

namespace camber::codegen {

using namespace ir;

Schedule write_generic(const Node& node, const CpuTarget& target, const Choices& choices, ScalarPrinter& printer) {
  constexpr int64_t kWorkPerElement = 8;  // moving an element takes about as long as this many multiply-adds
  LoopNest nest{.extents = node.shape,
                .first_reduced = static_cast<int>(node.shape.size()),
                .pointer = "out",
                .offset = dense_offset(node.shape),
                .result = node.result};
  if (node.is<Reduce>()) {
    nest.extents = node.operands[0].domain;
    nest.term = node.operands[0].value;
    nest.kind = node.as<Reduce>().kind;
  }
  const int64_t elements = element_count(nest.extents);
  if (choices.bands) {
    nest.first_loop = row_axis(node) + 1;
    printer.out().block(formatted("for (long {0} = first; {0} < end; ++{0})", axis_name(row_axis(node))),
                        [&] { write_loops(nest, target.lanes, printer); });
  } else {
    // A single result has no loop to share.
    if (element_count(node.shape) > 1) nest.tasks = tasks_for(checked_multiply(elements, kWorkPerElement));
    write_loops(nest, target.lanes, printer);
  }
  return {.family = node.is<Reduce>() ? "reduce" : "map", .tasks = nest.tasks, .flops = elements};
}

}  // namespace camber::codegen
