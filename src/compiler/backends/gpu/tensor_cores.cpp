// Operands go straight from memory to the registers that the tensor cores read, with no copy in shared memory.
//
// A sum does not care in which order its depth is taken, so long as both operands agree. So where the instruction
// expects a thread to hold two pairs that lie apart, it is given any two of eight adjacent elements: one 16-byte load.
#include "compiler/backends/gpu/families.h"
#include "compiler/backends/gpu/warp_tiling.h"
#include "compiler/ir/access.h"

namespace camber::codegen {
namespace {

using namespace ir;

constexpr int64_t kRun = 8;  // of depth, for each thread in each turn

int64_t left_bytes(const Graph& graph, const Node& node) {
  const Expr read = principal_load(graph, node.operands[0].value);
  return read && storage_type(graph[read->source]) == DType::F16 ? 2 : 4;
}

class TensorCoreWriter {
 public:
  TensorCoreWriter(const Node& node, Stage& stage)
      : stage_(stage),
        printer_(stage.printer),
        out_(printer_.out()),
        sizes_(sizes_of(node)),
        tiling_(choose_warp_tiling(sizes_, left_bytes(printer_.graph(), node), stage.gpu)),
        product_(node, tiling_.tile(), stage),
        warp_(unflatten(stage.gpu.thread() / kWarpThreads, {tiling_.splits, tiling_.row_warps, tiling_.column_warps})),
        steps_(divide_up(sizes_.depth, kFragmentDepth * tiling_.splits * tiling_.unroll)) {}

  StageNeeds write() {
    const BlockTile tile = tiling_.tile();
    out_.line("// {}x{} results for each block, {}x{} for each warp", tile.rows, tile.columns,
              tiling_.row_fragments * kFragmentRows, tiling_.column_fragments * kFragmentColumns);
    const StageNeeds needs{"tensor", tile.blocks(sizes_), printer_.declare_scratch(DType::F32, tile.partial_sums())};
    const Results results = product_.results();
    const bool has_spare_registers = results.values().size() <= 8;
    std::vector<Expr> operands;
    for (int64_t turn = 0; turn < tiling_.unroll; ++turn) add_operands(turn, operands);

    if (steps_ == 1) printer_.load_constants(operands);
    if (has_spare_registers) printer_.load_constants(results.values());
    stage_.await_sources(needs.blocks);
    if (steps_ == 1) printer_.load_all(operands);
    if (has_spare_registers) printer_.load_all(results.values());
    out_.line("f32 sums[{}][{}][4] = {{}};", tiling_.row_fragments, tiling_.column_fragments);
    printer_.rolled_loop(kInnerAxis, steps_, [&] {
      printer_.load_all(operands);
      const size_t each = operands.size() / tiling_.unroll;
      for (size_t first = 0; first < operands.size(); first += each) multiply(std::span(operands).subspan(first, each));
    });
    printer_.load_all(results.values());
    share_sums();
    results.store();
    return needs;
  }

 private:
  // A thread holds one of a fragment's eight lines, and a quarter of that line's depth or columns.
  Index line() const { return stage_.gpu.thread() % kWarpThreads / 4; }
  Index quarter() const { return stage_.gpu.thread() % 4; }

  // A fragment of rows is two sets of eight lines.
  Index own_row(int64_t set) const { return warp_[1] * (tiling_.row_fragments * kFragmentRows) + 8 * set + line(); }
  Index first_column(int64_t fragment) const {
    return (warp_[2] * tiling_.column_fragments + fragment) * kFragmentColumns;
  }

  // A run for each of the thread's rows, and then for each of its columns.
  void add_operands(int64_t turn, std::vector<Expr>& operands) const {
    const Index number = (Index::axis(kInnerAxis, steps_) * tiling_.unroll + turn) * tiling_.splits + warp_[0];
    const Index run = number * (kFragmentDepth / kRun) + quarter();
    for (int64_t at = 0; at < 2 * tiling_.row_fragments * kRun; ++at) {
      operands.push_back(product_.left(own_row(at / kRun), {run, kRun, at % kRun}));
    }
    for (int64_t at = 0; at < tiling_.column_fragments * kRun; ++at) {
      operands.push_back(product_.right({run, kRun, at % kRun}, {first_column(at / kRun) + line()}));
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
      for (int64_t row = 0; row < tiling_.row_fragments; ++row) {
        for (int64_t column = 0; column < tiling_.column_fragments; ++column) {
          const int64_t run = 2 * tiling_.row_fragments + column;
          out_.line("multiply_tiles(sums[{}][{}], {}, {}, {}, {}, {}, {});", row, column, pair(2 * row, 0),
                    pair(2 * row + 1, 0), pair(2 * row, 1), pair(2 * row + 1, 1), pair(run, 0), pair(run, 1));
        }
      }
    }
  }

  void share_sums() {
    std::vector<Assignment> sums;
    for (int64_t row = 0; row < tiling_.row_fragments; ++row) {
      for (int64_t column = 0; column < tiling_.column_fragments; ++column) {
        for (int64_t sum = 0; sum < 4; ++sum) {
          const Index across = first_column(column) + quarter() * 2 + sum % 2;
          sums.push_back({product_.partial_offset(warp_[0], own_row(2 * row + sum / 2), across),
                          formatted("sums[{}][{}][{}]", row, column, sum)});
        }
      }
    }
    printer_.store(kScratch, sums);
    out_.line("sync_block();");
  }

  Stage& stage_;
  ThreadPrinter& printer_;
  SourceWriter& out_;
  ProductSizes sizes_;
  WarpTiling tiling_;
  BlockProduct product_;
  Indices warp_;   // its split, and its place down and across
  int64_t steps_;  // of the loop over the depth
};

}  // namespace

StageNeeds write_tensor_cores(const Node& node, Stage& stage) { return TensorCoreWriter(node, stage).write(); }

}  // namespace camber::codegen
