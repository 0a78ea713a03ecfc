// Operands go straight from memory to the registers that the tensor cores read, with no copy in shared memory.
//
// A sum does not care in which order its depth is taken, so long as both operands agree. So where the instruction
// expects a thread to hold two pairs that lie apart, it is given any two of eight adjacent elements: one 16-byte load.
#include "compiler/backends/gpu/block_matmul.h"

namespace camber::codegen::gpu {
namespace {

using namespace ir;

constexpr int64_t kRun = 8;  // of depth, for each thread in each turn

class MmaWriter {
 public:
  MmaWriter(const Site& site, NodeOutput& output)
      : site_(site),
        output_(output),
        printer_(output.printer),
        out_(printer_.out()),
        sizes_(sizes_of(site.node)),
        tiling_(site.tiling),
        row_fragments_(tiling_.tile[0] / kFragmentRows),
        column_fragments_(tiling_.tile[1] / kFragmentColumns),
        matmul_(site, printer_),
        warp_(unflatten(thread_of(site) / site.target.lanes, {tiling_.splits, tiling_.grid[0], tiling_.grid[1]})),
        trips_(divide_up(sizes_.depth, kFragmentDepth * tiling_.splits * tiling_.unroll)) {}

  NodeNeeds write() {
    const BlockTile tile(tiling_);
    const NodeNeeds needs{tile.blocks(sizes_), printer_.declare_scratch(DType::F32, tile.partial_sums())};
    const Results results = matmul_.results();
    const bool has_spare_registers = results.values().size() <= 8;
    std::vector<Expr> operands;
    for (int64_t turn = 0; turn < tiling_.unroll; ++turn) add_operands(turn, operands);

    if (trips_ == 1) printer_.load_constants(operands);
    if (has_spare_registers) printer_.load_constants(results.values());
    output_.await_sources(needs.blocks);
    if (trips_ == 1) printer_.load_all(operands);
    if (has_spare_registers) printer_.load_all(results.values());
    out_.line("f32 sums[{}][{}][4] = {{}};", row_fragments_, column_fragments_);
    printer_.rolled_loop(kInnerAxis, trips_, [&] {
      printer_.load_all(operands);
      const size_t each = operands.size() / tiling_.unroll;
      for (size_t first = 0; first < operands.size(); first += each) multiply(std::span(operands).subspan(first, each));
    });
    printer_.load_all(results.values());
    share_sums();
    matmul_.store(results);
    return needs;
  }

 private:
  // A thread holds one of a fragment's eight lines, and a quarter of that line's depth or columns.
  Index line() const { return thread_of(site_) % site_.target.lanes / 4; }
  Index quarter() const { return thread_of(site_) % 4; }

  // A fragment of rows is two sets of eight lines.
  Index own_row(int64_t set) const { return warp_[1] * (row_fragments_ * kFragmentRows) + 8 * set + line(); }
  Index first_column(int64_t fragment) const { return (warp_[2] * column_fragments_ + fragment) * kFragmentColumns; }

  // A run for each of the thread's rows, and then for each of its columns.
  void add_operands(int64_t turn, std::vector<Expr>& operands) const {
    const Index number = (Index::axis(kInnerAxis, trips_) * tiling_.unroll + turn) * tiling_.splits + warp_[0];
    const Index run = number * (kFragmentDepth / kRun) + quarter();
    for (int64_t at = 0; at < 2 * row_fragments_ * kRun; ++at) {
      operands.push_back(matmul_.left(own_row(at / kRun), {run, kRun, at % kRun}));
    }
    for (int64_t at = 0; at < column_fragments_ * kRun; ++at) {
      operands.push_back(matmul_.right({run, kRun, at % kRun}, {first_column(at / kRun) + line()}));
    }
  }

  void multiply(std::span<const Expr> operands) {
    std::vector<std::string> pairs;
    for (size_t first = 0; first < operands.size(); first += 2) {
      const std::string low = printer_.print_float16(operands[first]);
      pairs.push_back(out_.define("u32", formatted("pair({}, {})", low, printer_.print_float16(operands[first + 1]))));
    }
    for (const int64_t half : {0, 2}) {
      const auto pair = [&](int64_t run, int64_t which) { return pairs[run * kRun / 2 + half + which]; };
      for (int64_t row = 0; row < row_fragments_; ++row) {
        for (int64_t column = 0; column < column_fragments_; ++column) {
          const int64_t run = 2 * row_fragments_ + column;
          out_.line("multiply_tiles(sums[{}][{}], {}, {}, {}, {}, {}, {});", row, column, pair(2 * row, 0),
                    pair(2 * row + 1, 0), pair(2 * row, 1), pair(2 * row + 1, 1), pair(run, 0), pair(run, 1));
        }
      }
    }
  }

  void share_sums() {
    std::vector<Assignment> sums;
    for (int64_t row = 0; row < row_fragments_; ++row) {
      for (int64_t column = 0; column < column_fragments_; ++column) {
        for (int64_t sum = 0; sum < 4; ++sum) {
          const Index across = first_column(column) + quarter() * 2 + sum % 2;
          sums.push_back({matmul_.partial_offset(warp_[0], own_row(2 * row + sum / 2), across),
                          formatted("sums[{}][{}][{}]", row, column, sum)});
        }
      }
    }
    printer_.store(kScratch, sums);
    out_.line("sync_block();");
  }

  const Site& site_;
  NodeOutput& output_;
  ThreadPrinter& printer_;
  SourceWriter& out_;
  MatMulSizes sizes_;
  const Tiling& tiling_;
  int64_t row_fragments_;
  int64_t column_fragments_;
  BlockMatMul matmul_;
  Indices warp_;  // its split, and its place down and across
  Size trips_;    // of the loop over the depth
};

}  // namespace

NodeNeeds write_mma(const Site& site, NodeOutput& output) { return MmaWriter(site, output).write(); }

}  // namespace camber::codegen::gpu
