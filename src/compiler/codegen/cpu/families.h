// The body of a kernel, for each primitive. It may use `out`, the printer's pointers, `task`, `scratch` and `host`.
#pragma once

#include "compiler/codegen/cpu/kernel.h"
#include "compiler/codegen/scalar_printer.h"

namespace camber::codegen {

Schedule write_generic(const ir::Node& node, const CpuTarget& target, ScalarPrinter& printer);  // a map or a reduction
Schedule write_product(const ir::Node& node, const CpuTarget& target, ScalarPrinter& printer);
Schedule write_convolution(const ir::Node& node, const CpuTarget& target, ScalarPrinter& printer);
Schedule write_depthwise(const ir::Node& node, const CpuTarget& target, ScalarPrinter& printer);

// Defines `epilogue(acc, row, column, lanes)`, which finishes and stores a vector of the node's last axis.
void write_epilogue(const ir::Node& node, const CpuTarget& target, ScalarPrinter& printer);

}  // namespace camber::codegen
