// Each thread finishes its own sums. The right operand's columns lie in shared memory in an order that makes those of
// one thread adjacent, so that they share a store.
#include "compiler/backends/cuda/pipelined.h"
#include "compiler/ir/access.h"

namespace camber::codegen::gpu {
namespace {

using namespace ir;

// Of a thread's results, whose epilogues' loads are in flight together.
constexpr int64_t kResultsAtOnce = 32;

class PipelineWriter {
 public:
  PipelineWriter(const Site& site, NodeOutput& output)
      : site_(site),
        printer_(output.printer),
        out_(printer_.out()),
        tiling_(site.tiling),
        tile_(tiling_),
        precision_(site.scheduled.kernel->precision),
        types_(staged_types(site, precision_)),
        matmul_(site, printer_),
        warp_(unflatten(thread_of(site) / site.target.lanes, {tiling_.grid[1], tiling_.grid[0]})),
        rows_(tiling_.tile[0] / 8),
        columns_(tiling_.tile[1] / 4),
        adjacent_(power_dividing(columns_, site.node.dtype == DType::F16 ? 8 : 4)),
        ring_(site, output, {left(), right()}, divide_up(sizes_of(site.node).depth, kSliceDepth), product()) {}

  NodeNeeds write() {
    const NodeNeeds needs{tile_.blocks(sizes_of(site_.node)), ring_.bytes()};
    std::vector<Results> results;
    const int64_t columns_at_once = std::max(kResultsAtOnce / rows_, adjacent_);
    for (int64_t first = 0; first < columns_; first += columns_at_once)
      results.push_back(results_in(first, std::min(first + columns_at_once, columns_)));
    ring_.fill(needs.blocks);
    // The parts of float32 leave few registers for them to wait in.
    if (rows_ * columns_ <= kResultsAtOnce / (precision_ == Precision::Exact ? 2 : 1))
      printer_.load_all(results[0].values());
    const int64_t sets = tiling_.tile[0] / kFragmentRows;
    out_.line("f32 sums[{}][{}][4] = {{}};", sets, tiling_.tile[1] / kFragmentColumns);
    const bool is_asynchronous = uses_warpgroups(site_, tiling_, precision_);
    ring_.loop([&] { is_asynchronous ? multiply() : void(); },
               [&] { is_asynchronous ? out_.line("{}::finish(sums[0]);", product()) : multiply(); });
    out_.line("const f32* const acc = (const f32*)sums;");
    matmul_.store(results, witnesses(), rows_ * columns_, [&](const Index& number) {
      return std::pair(own_row(number / columns_), own_column(number % columns_));
    });
    return needs;
  }

 private:
  using Kind = StagedOperand::Kind;

  std::string product() const {
    if (precision_ == Precision::Exact) return "Tf32Product";
    return uses_warpgroups(site_, tiling_, precision_) ? "WarpgroupProduct" : "WarpProduct";
  }

  static BlockMatMul::InRun in_depth(const Index& slice, const BlockMatMul::InRun& term) {
    return {slice * (kSliceDepth / term.length) + term.run, term.length, term.element};
  }

  bool has_weights() const { return loads_only_constants(site_.graph, site_.node.operands[1].value); }

  StagedOperand left() const {
    return {types_[0], tile_.rows, Kind::Computed, [this](const Index& slice, const Index& row, const auto& term) {
              return matmul_.left(row, in_depth(slice, term), BlockMatMul::Beyond::Zero);
            }};
  }

  StagedOperand right() const {
    return {types_[1], tile_.columns, has_weights() ? Kind::Constant : Kind::Computed,
            [this](const Index& slice, const Index& row, const auto& term) {
              const Indices at = unflatten(row, {tile_.columns / 4 / adjacent_, adjacent_ / 2, 4, 2});
              const Index column = (at[0] * 4 + at[2]) * adjacent_ + at[1] * 2 + at[3];
              return matmul_.right(in_depth(slice, term), {column}, BlockMatMul::Beyond::Zero);
            }};
  }

  void multiply() {
    const std::string rows = ring_.address_of(0, warp_[1] * tiling_.tile[0]);
    out_.line("{}::start<{}, {}, {}, {}>(sums, {}, {});", product(), element_type(types_[0]), element_type(types_[1]),
              tile_.rows, tile_.columns, rows, ring_.address_of(1, warp_[0] * tiling_.tile[1]));
  }

  Index own_row(const Index& row) const {
    return warp_[1] * tiling_.tile[0] + row * 8 + thread_of(site_) % site_.target.lanes / 4;
  }

  Index own_run(const Index& column) const {
    return warp_[0] * (tiling_.tile[1] / adjacent_) + column / adjacent_ * 4 + thread_of(site_) % 4;
  }

  Index own_column(const Index& column) const { return own_run(column) * adjacent_ + column % adjacent_; }

  Expr sum_at(int64_t row, int64_t column) const {
    return load(kAccumulatorLanes, DType::F32, row / 2 * 2 * columns_ + column / 2 * 4 + row % 2 * 2 + column % 2);
  }

  Results results_in(int64_t first_column, int64_t end) const {
    Results results = matmul_.no_results();
    for (int64_t row = 0; row < rows_; ++row) {
      for (int64_t column = first_column; column < end; ++column)
        matmul_.add(results, own_row(row), {own_run(column), adjacent_, column % adjacent_}, sum_at(row, column));
    }
    return results;
  }

  // An infinite operand spoils its whole row or column. Weights in float16 are infinite only if the model's are.
  std::vector<Expr> witnesses() const {
    std::vector<Expr> sums;
    for (int64_t row = 0; row < rows_; ++row) sums.push_back(sum_at(row, 0));
    if (has_weights() && precision_ == Precision::Fast) return sums;
    for (int64_t column = 1; column < columns_; ++column) sums.push_back(sum_at(0, column));
    return sums;
  }

  const Site& site_;
  ThreadPrinter& printer_;
  SourceWriter& out_;
  const Tiling& tiling_;
  BlockTile tile_;
  Precision precision_;
  std::array<DType, 2> types_;
  BlockMatMul matmul_;
  Indices warp_;  // its place across and down

  // Of one thread's results.
  int64_t rows_;
  int64_t columns_;
  int64_t adjacent_;

  Ring ring_;
};

}  // namespace

NodeNeeds write_pipelined(const Site& site, NodeOutput& output) { return PipelineWriter(site, output).write(); }

}  // namespace camber::codegen::gpu
