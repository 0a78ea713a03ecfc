// Loops over a box of positions: the generic form of every map and reduction, and of packing.
#pragma once

#include <optional>

#include "compiler/emit/scalar_printer.h"

namespace camber::codegen {

struct LoopNest {
  ir::Sizes extents;      // of every axis that the expressions use
  int first_loop = 0;     // the axes before this one are variables that are already in scope
  int first_reduced = 0;  // the axes from this one on are reduced
  std::string pointer;
  ir::Index offset;  // where each result goes; a second value follows it
  std::vector<ir::Expr> results;
  ir::Expr term;  // what is reduced, if anything
  ir::Reduce::Kind kind = ir::Reduce::Kind::Sum;
  ir::Size tasks = 1;  // if several, the variable `task` chooses a share of the positions
};

// Merges the axes that are walked as one, cuts each loop where a range test changes its answer, and vectorises along
// whichever of the last result axis and the last reduced axis the source is stored along.
void write_loops(LoopNest nest, int64_t lanes, ScalarPrinter& printer);

}  // namespace camber::codegen
