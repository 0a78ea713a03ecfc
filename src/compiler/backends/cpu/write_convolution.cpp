#include <algorithm>

#include "compiler/backends/cpu/integer_operands.h"
#include "compiler/backends/cpu/loop_nest.h"
#include "compiler/backends/cpu/small_winograd.h"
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

// Defines `pack_row(to, image, group, y)`. What fills up a pixel's last word meets weights of zero, so an integer may
// be anything.
void write_pack_row(const Site& site, const PaddedRow& row, ScalarPrinter& printer) {
  const auto& convolution = site.node.as<Convolution>();
  const Operand& input = site.node.operands[0];
  const Activations activations =
      activations_as(scales_rows(site) ? DType::F32 : products_of(site).activations, input.value);
  const int64_t terms = products_of(site).terms_in_word();
  const bool is_planar = site.tiling.is_planar;
  // Planar input has its vectors along the row, so whole words are put together in each lane.
  const bool writes_words = is_planar && terms > 1;
  Sizes extents = {input.domain[0], convolution.groups, row.padded(0), row.padded(1),
                   writes_words        ? row.words()
                   : scales_rows(site) ? row.words() * terms
                                       : row.channels()};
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
                   : select(in_range(channel, row.channels()), at(clamp(channel, row.channels())), activations.zero);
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

// From one of Winograd's positions to the next. An extra line keeps a patch's values from sharing one set of the cache.
int64_t plane_for(int64_t floats) { return round_up(floats, 2 * kPanelWidth) + kPanelWidth; }

// A kernels::Convolution. Its widened weights are added to the floats of `scratch`.
std::string spell_convolution(const Site& site, const PaddedRow& row, int64_t& scratch) {
  const Sizes& shape = site.node.shape;
  return formatted("{{{},\n    {}, {}, {}, {}, {}}}",
                   spell_tiling(site.tiling, row.direct_loops(), site.target, scratch), shape[1].bound(),
                   shape[2].bound(), site.node.as<Convolution>().strides[0], row.window(0), row.pitch().bound());
}

// A last argument for run-time sizes, or none. Its corners follow the band, which has no more windows than floats.
std::string spell_ragged_image(const Site& site, const PaddedRow& row, ScalarPrinter& printer, int64_t& scratch) {
  if (!has_run_time_sizes(site.node)) return "";
  const std::string sizes = joined(Sizes{site.node.shape[1], site.node.shape[2], row.pitch()}, ", ",
                                   [&](const Size& size) { return printer.print_size(size); });
  const int64_t corners = scratch;
  scratch += corners;
  return formatted(", RaggedImage{{{}, (i32*)scratch + {}}}", sizes, corners);
}

}  // namespace

int64_t write_convolution(const Site& site, ScalarPrinter& printer) {
  const Sizes& shape = site.node.shape;
  const PaddedRow row(site, site.tiling.is_planar);
  const TileLoops loops = row.direct_loops();
  const Size& bands = site.tiling.grid[1];
  const int64_t row_step = site.node.as<Convolution>().strides[0];
  int64_t scratch =
      loops.is_ragged
          ? round_up(site.tiling.band_floats, kPanelWidth)
          : checked_multiply((band_sizes(site, shape[1], bands).most - 1) * row_step + row.window(0), row.pitch());

  SourceWriter& out = printer.out();
  write_task(site, {"image", "band", "group", "column_task"}, printer);
  write_band(site, shape[1], bands, printer);
  std::string last_argument = spell_ragged_image(site, row, printer, scratch);
  std::string constants = "kShape";
  if (scales_rows(site)) {
    scratch = 2 * scratch + kPanelWidth;  // it is packed as floats first, after its scale
    constants += formatted(", {}", 2 * row.words());
    last_argument = formatted(", {}, {}", row.padded(1), spell_is_packed(site));
  }
  write_pack_row(site, row, printer);
  write_epilogue(site, printer);
  out.line("constexpr Convolution kShape = {};", spell_convolution(site, row, scratch));
  out.line("{}(image, group, first, end, {}, scratch, {}, pack_row, epilogue{});",
           spell_template(site, "convolution", constants), spell_column_task(site.tiling, loops, printer),
           printer.pointer_to(site.node.operands[1].value->source), last_argument);
  return scratch;
}

int64_t write_small_winograd(const Site& site, ScalarPrinter& printer) {
  const Tiling& tiling = site.tiling;
  const PaddedRow row(site, false, 2);
  const int64_t patches = round_up(tiling.chunk[0], tiling.tile[0]);
  const int64_t channels = tiling.chunk[1];
  const int64_t input_plane = plane_for(patches * round_up(channels, kPanelWidth));
  const int64_t sum_plane = plane_for(patches * tiling.tile[1]);
  int64_t scratch = round_up(tiling.band_floats, kPanelWidth) + kPanelWidth;  // the last load is a whole vector

  SourceWriter& out = printer.out();
  write_task(site, {"image", "band", "column_task"}, printer);
  write_band(site, site.node.shape[1], tiling.grid[1], printer, 2);
  const std::string sizes = spell_ragged_image(site, row, printer, scratch);
  write_pack_row(site, row, printer);
  write_epilogue(site, printer);
  const std::string plain = spell_convolution(site, row, scratch);
  const auto take = [&](int64_t floats) { return std::exchange(scratch, scratch + round_up(floats, kPanelWidth)); };
  const Shape places = {take(1), take(4 * (channels * tiling.tile[1] + kPanelWidth)), take(16 * sum_plane),
                        take(16 * input_plane * (row.words() / channels))};
  const NodeId weights = site.node.operands[1].value->source;
  out.line("constexpr SmallWinograd kShape = {{{}, {}, {}, {}, {}, {}, {}}};", plain, tiling.chunk[0], channels,
           input_plane, sum_plane, joined(places),
           printer.print(literal(DType::F32, largest_tame_input(site.graph[weights].as<Constant>().data))));
  out.line("small_winograd<kShape>(image, first, end, {}, {}, scratch, {}, pack_row, epilogue{});",
           spell_column_task(tiling, row.direct_loops(), printer), spell_is_packed(site), printer.pointer_to(weights),
           sizes);
  return scratch;
}

int64_t write_winograd(const Site& site, ScalarPrinter& printer) {
  const Shape shape = site.node.shape;
  const Tiling& tiling = site.tiling;
  const PaddedRow row(site, false, 4);
  const int64_t down = divide_up(shape[1], 4);
  const int64_t tallest = divide_up(down, int64_t{tiling.grid[1]});
  const TileLoops loops = row.winograd_loops(tallest);
  const auto plane = [&](int64_t pitch) { return plane_for(loops.run.count * pitch); };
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
