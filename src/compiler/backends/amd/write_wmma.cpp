// A block copies a slice of each operand into shared memory as float16, where all its waves use it, and fetches the
// next slice into registers meanwhile. Where a lane's part of a tile lies is the prelude's business.
#include <algorithm>

#include "compiler/backends/amd/wmma.h"
#include "compiler/backends/gpu/block_matmul.h"

namespace camber::codegen::amd {
namespace {

using namespace ir;
using namespace gpu;

class WmmaWriter {
 public:
  WmmaWriter(const Site& site, ThreadPrinter& printer)
      : site_(site),
        printer_(printer),
        out_(printer.out()),
        tile_(site.tiling),
        slices_(site.tiling),
        matmul_(site, printer),
        down_(site.tiling.tile[0] / kWmmaSide),
        across_(site.tiling.tile[1] / kWmmaSide),
        wave_(
            unflatten(thread_of(site) / site.target.lanes, {tile_.splits, site.tiling.grid[0], site.tiling.grid[1]})) {}

  NodeNeeds write(const NodeOutput& output) {
    const MatMulSizes sizes = sizes_of(site_.node);
    const NodeNeeds needs{tile_.blocks(sizes),
                          printer_.declare_scratch(DType::F32, std::max(tile_.partial_sums(), slices_.bytes() / 4))};
    const Size trips = divide_up(sizes.depth, slices_.depth);
    output.await_sources(needs.blocks);
    const std::vector<Run> runs = runs_in(0);
    out_.line("f16* const slices = (f16*)scratch;");
    out_.line("Vector<f16, {}> next[{}];", kRun, runs.size());
    out_.line("Sums sums[{}][{}] = {{}};", down_, across_);
    fetch(runs);
    printer_.rolled_loop(kInnerAxis, trips, [&] {
      for (size_t run = 0; run < runs.size(); ++run) {
        out_.line("*(Vector<f16, {}>*)(slices + {}) = next[{}];", kRun, printer_.print(runs[run].place), run);
      }
      out_.line("sync_block();");
      if (trips != 1) fetch(runs_in(Index::axis(kInnerAxis, trips) + 1));
      for (int64_t step = 0; step < site_.tiling.unroll; ++step) multiply(step);
      out_.line("sync_block();");
    });
    const Results results = matmul_.results();
    share_sums();
    printer_.load_all(results.values());
    matmul_.store(results);
    return needs;
  }

 private:
  struct Run {
    Index place;
    std::vector<Expr> values;
  };

  // This thread's share of one trip's slices. Neighbouring threads read along a line.
  std::vector<Run> runs_in(const Index& trip) const {
    std::vector<Run> runs;
    const int64_t in_line = slices_.depth / kRun;
    for (const bool is_left : {true, false}) {
      const int64_t lines = is_left ? tile_.rows : tile_.columns;
      for (int64_t first = 0; first < lines * in_line; first += site_.launch.threads) {
        const Indices at = unflatten((thread_of(site_) + first) % (lines * in_line), {lines, in_line});
        Run& run = runs.emplace_back(Run{(at[0] + (is_left ? 0 : tile_.rows)) * slices_.pitch() + at[1] * kRun});
        for (int64_t element = 0; element < kRun; ++element) {
          const BlockMatMul::InRun depth = {trip * in_line + at[1], kRun, element};
          run.values.push_back(is_left ? matmul_.left(at[0], depth) : matmul_.right(depth, {at[0]}));
        }
      }
    }
    return runs;
  }

  void fetch(const std::vector<Run>& runs) {
    for (const Run& run : runs) printer_.load_all(run.values);
    for (size_t run = 0; run < runs.size(); ++run) {
      const std::string halves =
          joined(runs[run].values, ", ", [&](const Expr& value) { return printer_.print_float16(value); });
      out_.line("next[{}] = {{{}}};", run, halves);
    }
  }

  Index first_row(int64_t fragment) const { return (wave_[1] * down_ + fragment) * kWmmaSide; }
  Index own_column(int64_t fragment) const {
    return (wave_[2] * across_ + fragment) * kWmmaSide + thread_of(site_) % kWmmaSide;
  }

  void multiply(int64_t step) {
    const auto fragment = [&](const Index& line) {
      const Index place = line * slices_.pitch() + (wave_[0] * site_.tiling.unroll + step) * kWmmaSide;
      return out_.define("Fragment", formatted("load_fragment(slices + {})", printer_.print(place)));
    };
    std::vector<std::string> columns;
    for (int64_t column = 0; column < across_; ++column) columns.push_back(fragment(own_column(column) + tile_.rows));
    for (int64_t row = 0; row < down_; ++row) {
      const std::string left = fragment(first_row(row) + thread_of(site_) % kWmmaSide);
      for (int64_t column = 0; column < across_; ++column) {
        out_.line("sums[{0}][{1}] = multiply_tiles({2}, {3}, sums[{0}][{1}]);", row, column, left, columns[column]);
      }
    }
  }

  void share_sums() {
    for (int64_t row = 0; row < down_; ++row) {
      for (int64_t column = 0; column < across_; ++column) {
        const std::string top = printer_.print(matmul_.partial_offset(wave_[0], first_row(row), own_column(column)));
        out_.line("for (int sum = 0; sum < 8; ++sum) scratch[{} + row_of_sum(sum) * {}] = sums[{}][{}][sum];", top,
                  tile_.pitch(), row, column);
      }
    }
    out_.line("sync_block();");
  }

  const Site& site_;
  ThreadPrinter& printer_;
  SourceWriter& out_;
  BlockTile tile_;
  Slices slices_;
  BlockMatMul matmul_;
  int64_t down_;  // a wave's fragments
  int64_t across_;
  Indices wave_;  // its split, and its place down and across
};

}  // namespace

NodeNeeds write_wmma(const Site& site, NodeOutput& output) { return WmmaWriter(site, output.printer).write(output); }

}  // namespace camber::codegen::amd
