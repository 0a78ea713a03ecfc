#include <algorithm>

#include "compiler/backends/cpu/integer_operands.h"
#include "compiler/backends/cpu/loop_nest.h"
#include "compiler/backends/cpu/winograd_weights.h"
#include "compiler/backends/cpu/writers.h"
#include "compiler/ir/rewrite.h"
#include "compiler/schedule/packing.h"
#include "compiler/schedule/rows.h"

namespace camber::codegen::cpu {
namespace {

using namespace ir;

// The word that holds the elements for which `element` is asked, from the lowest bits up.
Expr word_of(int64_t terms, const std::function<Expr(int64_t term)>& element) {
  const int64_t bits = 32 / terms;
  Expr word;
  for (int64_t term = 0; term < terms; ++term) {
    const Expr field = apply(Op::And, {cast(element(term), DType::I32), integer_literal(DType::I32, (1 << bits) - 1)});
    const Expr placed = field * integer_literal(DType::I32, int64_t{1} << (bits * term));
    word = word ? word + placed : placed;
  }
  return word;
}

// Defines `pack_row(to, image, group, y)`. What fills up a pixel's last word meets weights of zero, so may be anything.
void write_pack_row(const Site& site, const PaddedRow& row, ScalarPrinter& printer) {
  const auto& convolution = site.node.as<Convolution>();
  const Operand& input = site.node.operands[0];
  const Activations activations = activations_as(products_of(site).activations, input.value);
  const int64_t terms = products_of(site).terms_in_word();
  const bool is_planar = site.tiling.is_planar;
  // Planar input has its vectors along the row, so whole words are put together in each lane.
  const bool writes_words = is_planar && terms > 1;
  Sizes extents = {input.domain[0], convolution.groups, row.padded(0), row.padded(1),
                   writes_words ? row.words() : row.channels()};
  if (is_planar) std::swap(extents[3], extents[4]);
  const Indices axes = axes_of(extents);
  const Index& column = axes[is_planar ? 4 : 3];
  const Index& channel = axes[is_planar ? 3 : 4];
  const Index y = axes[2] - convolution.padding[0];
  const Index x = column - convolution.padding[1];
  const auto at = [&](const Index& own) {
    return substitute(activations.value,
                      {axes[0], clamp(y, input.domain[1]), clamp(x, input.domain[2]), axes[1] * row.channels() + own});
  };
  const Expr value =
      writes_words ? word_of(terms, [&](int64_t term) { return at(clamp(channel * terms + term, row.channels())); })
                   : at(channel);
  const Expr zero = writes_words ? word_of(terms, [&](int64_t) { return activations.zero; }) : activations.zero;
  const auto write_row = [&](const Expr& element) {
    write_loops({.extents = extents,
                 .first_loop = 3,
                 .first_reduced = 5,
                 .pointer = spell_packed(element->dtype),
                 .offset = column * (row.pixel_stride() * (is_planar ? 1 : terms)) + channel * row.channel_stride(),
                 .results = {element}},
                site.target.lanes, printer);
  };
  SourceWriter& out = printer.out();
  const auto body = [&] {
    out.line("if ({}) return;", spell_is_packed(site));
    const Expr is_inside = in_range(y, input.domain[1]);
    const Expr element = select(in_range(x, input.domain[2]), value, zero);
    out.block(formatted("if (!{})", printer.print(is_inside)), [&] { write_row(zero); });
    out.block("else", [&] { write_row(is_inside->op == Op::InRange ? assuming(element, is_inside) : element); });
  };
  out.block("const auto pack_row = [=](f32* to, long i0, long i1, long i2)", body, ";");
}

}  // namespace

int64_t write_convolution(const Site& site, ScalarPrinter& printer) {
  const Sizes& shape = site.node.shape;
  const PaddedRow row(site, site.tiling.is_planar);
  const TileLoops loops = row.direct_loops();
  const Size& bands = site.tiling.grid[1];
  const int64_t row_step = site.node.as<Convolution>().strides[0];
  // A band has no more windows than it packs floats.
  int64_t scratch =
      loops.is_ragged
          ? 2 * round_up(site.tiling.band_floats, kPanelWidth)
          : checked_multiply((band_sizes(site, shape[1], bands).most - 1) * row_step + row.window(0), row.pitch());

  SourceWriter& out = printer.out();
  write_task(site, {"image", "band", "group", "column_task"}, printer);
  write_band(site, shape[1], bands, printer);
  std::string sizes;
  if (loops.is_ragged) {
    sizes = formatted(", {{{}, (i32*)scratch + {}}}",
                      joined(Sizes{shape[1], shape[2], row.pitch()}, ", ",
                             [&](const Size& size) { return printer.print_size(size); }),
                      scratch / 2);
  }
  write_pack_row(site, row, printer);
  write_epilogue(site, printer);
  out.line("constexpr Convolution kShape = {{{},", spell_tiling(site.tiling, loops, site.target, scratch));
  out.line("    {}, {}, {}, {}, {}}};", shape[1].bound(), shape[2].bound(), row_step, row.window(0),
           row.pitch().bound());
  out.line("{}(image, group, first, end, {}, scratch, {}, pack_row, epilogue{});",
           spell_template(site, "convolution", "kShape"), spell_column_task(site.tiling, loops, printer),
           printer.pointer_to(site.node.operands[1].value->source), sizes);
  return scratch;
}

int64_t write_winograd(const Site& site, ScalarPrinter& printer) {
  const Shape shape = site.node.shape;
  const Tiling& tiling = site.tiling;
  const PaddedRow row(site, false, 4);
  const int64_t down = divide_up(shape[1], 4);
  const int64_t tallest = divide_up(down, int64_t{tiling.grid[1]});
  const TileLoops loops = row.winograd_loops(tallest);
  // An extra line between planes keeps the 36 values of a patch from sharing one set of the cache.
  const auto plane = [&](int64_t pitch) -> int64_t {
    return round_up(loops.run.count * pitch, 2 * kPanelWidth) + kPanelWidth;
  };
  const int64_t output_pitch = divide_up(loops.blocks(tiling), tiling.grid[2]) * tiling.tile[1];
  const int64_t packed_floats = (4 * tallest + 2) * row.pitch() + kPanelWidth;  // the last load is a whole vector
  int64_t scratch = 36 * plane(loops.run.stride) + std::max(36 * plane(output_pitch), packed_floats);

  SourceWriter& out = printer.out();
  write_task(site, {"image", "band", "column_task"}, printer);
  write_band(site, down, tiling.grid[1], printer);
  write_pack_row(site, row, printer);
  write_epilogue(site, printer);
  out.line("constexpr Winograd kShape = {{{},", spell_tiling(tiling, loops, site.target, scratch));
  const bool is_exact = !loops.products.name.empty();
  out.line("    {}, {}, {}, {}, {}, {}, {}, {}, {}}};", shape[1], shape[2], row.pitch(), plane(loops.run.stride),
           output_pitch, plane(output_pitch), is_exact ? 1 : kWinogradA, is_exact ? 2 : kWinogradB, is_exact);
  out.line("{}(image, first, end, column_task, {}, scratch, {}, pack_row, epilogue);",
           spell_template(site, "winograd", "kShape"), spell_is_packed(site),
           printer.pointer_to(site.node.operands[1].value->source));
  return scratch;
}

}  // namespace camber::codegen::cpu
