// The body of a node's function, for each family of micro-kernels. It may use `out`, the printer's pointers, `scratch`
// and `host`; and `task` and `follows`, or in a fusion group the rows `first` to `end` of the image or matrix `slab`.
#pragma once

#include "compiler/backends/cpu/tile_loops.h"
#include "compiler/emit/scalar_printer.h"

namespace camber::codegen::cpu {

// Gives the floats of scratch that the body uses.
using Writer = int64_t(const Site& site, ScalarPrinter& printer);

struct Row : MicroKernel {
  Writer* write = nullptr;
  Products products;

  static const Row& of(const Site& site) { return static_cast<const Row&>(*site.scheduled.kernel); }
};

Writer write_loop_nest, write_matmul, write_convolution, write_small_winograd, write_winograd, write_depthwise;
Writer write_scan, write_sort, write_scatter, write_suppress, write_filter;

// Defines a variable for each axis of the grid. In a fusion group the first is the slab.
void write_task(const Site& site, std::initializer_list<std::string_view> axes, ScalarPrinter& printer);

// A test of whether scratch still holds this band's activations, as the task before it packed them for other columns.
std::string_view spell_is_packed(const Site& site);

// Outside a fusion group, defines `first` and `end` from `band`. All bands but the last have a multiple of `multiple`
// rows.
void write_band(const Site& site, const ir::Size& rows, const ir::Size& bands, ScalarPrinter& printer,
                int64_t multiple = 1);

// Defines the variables of the leading axes, from an offset into an array of their `shape`.
void write_position(std::string_view offset, const ir::Sizes& shape, ScalarPrinter& printer);

// Defines `epilogue(acc, row, column, lanes)`, which finishes and stores a vector of the node's last axis. A row
// is a pixel of a convolution, or a row of a matmul's matrix number `i0`.
void write_epilogue(const Site& site, ScalarPrinter& printer);

// The template that computes the node, with its arguments. Plain floats take the one of the row's name. Others take
// that of their `family`, and name their products.
std::string spell_template(const Site& site, std::string_view family, const std::string& arguments);

// Scratch that `to` points at, as elements of that type.
std::string spell_packed(DType type);

// A kernels::Tiling, whose widened weights lie in scratch after the floats that are `taken`, and are added to those.
std::string spell_tiling(const Tiling& tiling, const TileLoops& loops, const Target& target, int64_t& taken);

// What a kernel takes as its share of the columns: `column_task`, or a kernels::RaggedTask.
std::string spell_column_task(const Tiling& tiling, const TileLoops& loops, ScalarPrinter& printer);

}  // namespace camber::codegen::cpu
