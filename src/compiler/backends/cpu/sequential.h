// The primitives whose results depend on earlier ones: scan, sort, scatter and suppress. Tasks share the rows.
#pragma once

#include "compiler/backends/cpu/kernel.h"
#include "compiler/emit/scalar_printer.h"

namespace camber::codegen {

bool is_sequential(const ir::Node& node);

Schedule write_sequential(const ir::Node& node, ScalarPrinter& printer);

}  // namespace camber::codegen
