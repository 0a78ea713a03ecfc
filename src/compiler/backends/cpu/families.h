// The body of a kernel, for each primitive. It may use `out`, the printer's pointers, `task`, `scratch` and `host`.
#pragma once

#include "compiler/backends/cpu/kernel.h"
#include "compiler/backends/cpu/tiling.h"
#include "compiler/emit/scalar_printer.h"

namespace camber::codegen {

struct Choices {
  // In a region, the body has `first` and `end` in place of `task`, and computes those rows.
  std::optional<Bands> bands;
  int rank = 0;  // of the tile, 0 being the one that is expected to be fastest
};

// For a map or a reduction.
Schedule write_generic(const ir::Node& node, const CpuTarget& target, const Choices& choices, ScalarPrinter& printer);
Schedule write_product(const ir::Node& node, const CpuTarget& target, const Choices& choices, ScalarPrinter& printer);
Schedule write_convolution(const ir::Node& node, const CpuTarget& target, const Choices& choices,
                           ScalarPrinter& printer);
Schedule write_winograd(const ir::Node& node, const CpuTarget& target, const Choices& choices, ScalarPrinter& printer);
Schedule write_depthwise(const ir::Node& node, const CpuTarget& target, const Choices& choices, ScalarPrinter& printer);

struct TaskDigit {
  std::string_view name;
  int64_t count = 1;
};

// Defines a variable for each digit of the task's number, the last varying fastest, and gives the number of tasks.
int64_t write_task(const Choices& choices, const std::vector<TaskDigit>& digits, SourceWriter& out);

// Defines `first` and `end` from the digit `band`. All bands but the last have a multiple of `multiple` rows.
void write_band(int64_t rows, int64_t bands, SourceWriter& out, int64_t multiple = 1);

// Whether an epilogue is a few quick instructions, which a tile can afford to repeat for each of its vectors.
bool is_light(const ir::Expr& epilogue);

// Defines `epilogue(acc, row, column, lanes)`, which finishes and stores a vector of the node's last axis. A row
// is a pixel of a convolution, or a row of a product's matrix number `i0`.
void write_epilogue(const ir::Node& node, const CpuTarget& target, ScalarPrinter& printer);

}  // namespace camber::codegen
