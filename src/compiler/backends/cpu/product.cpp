#include <algorithm>

#include "compiler/backends/cpu/families.h"
#include "compiler/backends/cpu/loop_nest.h"
#include "compiler/ir/access.h"
#include "compiler/ir/rewrite.h"
#include "compiler/passes/int16.h"
#include "compiler/passes/packing.h"

namespace camber::codegen {
namespace {

using namespace ir;
using passes::kPanelWidth;

constexpr int64_t kBandFloats = 48 << 10;  // of rows, for them to stay in the second-level cache beside the weights
constexpr int64_t kAmpleTiles = 16;        // in a band, past which fetching the weights again costs nothing
constexpr int64_t kAmpleColumns = 256;     // in a task, past which converting the rows to int16 again costs little

// An operand over [matrix, row, column].
Expr over_matrices(const Operand& operand) {
  const Shape batch(operand.domain.begin(), operand.domain.end() - 2);
  Indices position = unflatten(Index::axis(0, element_count(batch)), batch);
  for (const Index& axis : axes_of({operand.domain.end() - 2, operand.domain.end()}, 1)) position.push_back(axis);
  return substitute(operand.value, position);
}

class ProductWriter {
 public:
  ProductWriter(const Node& node, const CpuTarget& target, const Choices& choices, ScalarPrinter& printer)
      : node_(node), target_(target), choices_(choices), printer_(printer), out_(printer.out()) {}

  Schedule write() {
    const Expr right = over_matrices(node_.operands[1]);
    Tiling tiling{.columns = node_.shape.back(),
                  .run = {rows_, staged_ ? round_up(depth_, kPanelWidth) : *left_->index.stride(1)},
                  .weight_type = storage_type(printer_.graph()[right->source]),
                  .light_epilogue = is_light(node_.result)};
    tiling.depth[2] = {depth_, staged_ ? 1 : *left_->index.stride(2)};
    if (int16_) {
      tiling.run.stride = round_up(divide_up(depth_, 2), kPanelWidth);
      tiling.depth[2] = {divide_up(depth_, 2), 1};
    }
    tiling.choose_tile(choices_.bands.value_or(Bands::dividing(rows_, 1)), target_, choices_.rank);
    const int64_t bands = choose_tasks(tiling);
    const int64_t tiles = rows_ / tiling.tile_rows;
    const int64_t tallest =
        choices_.bands ? choices_.bands->most : divide_up(tiles, bands) * tiling.tile_rows + rows_ % tiling.tile_rows;

    const int64_t tasks =
        write_task(choices_, {{"i0", matrices_}, {"band", bands}, {"column_task", tiling.column_tasks}}, out_);
    if (!choices_.bands) write_band(rows_, bands, out_, tiling.tile_rows);
    write_left();
    write_epilogue(node_, target_, printer_);
    const std::string panels = address_of(substitute_axis(substitute_axis(right, 1, 0), 2, 0));
    out_.line("constexpr auto kTiling = {};", tiling.initializer());
    Schedule schedule{
        .family = "product", .tasks = tasks, .flops = checked_multiply(element_count(node_.shape), 2 * depth_)};
    if (int16_) {
      const std::string scaling = node_.sums_exactly ? "" : formatted("{}, ", passes::int16_row_length(depth_));
      schedule.family = node_.sums_exactly ? "whole_product" : "int16_product";
      schedule.scratch_floats = (tallest + 2) * tiling.run.stride + tallest;
      out_.line("{}<kTiling, {}>(first, end, column_task, scratch, host->{}, {}left, {}, epilogue);", schedule.family,
                depth_, target_.lanes == 16 ? "has_avx512_vnni" : "has_avx_vnni", scaling, panels);
    } else {
      const int64_t staged_floats = staged_ ? tallest * tiling.run.stride : 0;
      out_.line("product<kTiling>(first, end, column_task, scratch, scratch + {}, left, {}, epilogue);", staged_floats,
                panels);
      schedule.scratch_floats = staged_floats + tiling.widened_floats;
    }
    return schedule;
  }

 private:
  bool can_be_read_in_place() const {
    if (left_->op != Op::Load || storage_type(printer_.graph()[left_->source]) != DType::F32) return false;
    return left_->index.stride(1) && (int16_ ? left_->index.stride(2) == 1 : left_->index.stride(2).has_value());
  }

  // Shares out the columns, and gives the number of bands.
  int64_t choose_tasks(Tiling& tiling) const {
    if (choices_.bands) {
      tiling.share_columns(1, choices_.bands->usual, target_);
      return 1;
    }
    // Fetching a cold weight takes as long as multiplying it with several rows.
    const int64_t work = checked_multiply(matrices_ * std::max<int64_t>(rows_, 8), depth_ * tiling.columns);
    const int64_t tasks = divide_up(tasks_for(work), matrices_);
    const int64_t tiles = rows_ / tiling.tile_rows;
    const int64_t most_column_tasks =
        int16_ && rows_ > 4 ? std::max<int64_t>(tiling.columns / kAmpleColumns, 1) : tiling.blocks;
    const int64_t for_the_cache = divide_up(rows_ * tiling.depth_count(), kBandFloats);
    const int64_t for_threads =
        std::max(std::min(tasks, tiles / kAmpleTiles), std::min(divide_up(tasks, most_column_tasks), tiles / 4));
    const int64_t bands = std::min(tiles, std::max(for_the_cache, for_threads));
    tiling.share_columns(std::min(divide_up(tasks, bands), most_column_tasks), rows_ / bands, target_);
    return bands;
  }

  std::string address_of(const Expr& read) {
    const std::string offset = printer_.print(read->index);
    return formatted("{} + ({})", printer_.pointer_to(read->source), offset);
  }

  void write_left() {
    const LoopNest row{.extents = {matrices_, rows_, depth_},
                       .first_loop = 2,
                       .first_reduced = 3,
                       .pointer = "to",
                       .offset = Index::axis(2, depth_),
                       .result = left_};
    const auto body = [&] {
      if (staged_) write_loops(row, target_.lanes, printer_);
      out_.line("return {};", staged_ ? "to" : address_of(substitute_axis(left_, 2, 0)));
    };
    out_.block("const auto left = [=](f32* to, long i1) __attribute__((always_inline))", body, ";");
  }

  const Node& node_;
  const CpuTarget& target_;
  const Choices& choices_;
  ScalarPrinter& printer_;
  SourceWriter& out_;

  int64_t depth_ = node_.operands[0].domain.back();
  int64_t rows_ = node_.shape.end()[-2];
  int64_t matrices_ = element_count(node_.shape) / rows_ / node_.shape.back();
  bool int16_ = node_.operands[1].form == WeightForm::Int16;
  Expr left_ = over_matrices(node_.operands[0]);
  bool staged_ = !can_be_read_in_place();
};

}  // namespace

Schedule write_product(const Node& node, const CpuTarget& target, const Choices& choices, ScalarPrinter& printer) {
  return ProductWriter(node, target, choices, printer).write();
}

}  // namespace camber::codegen
