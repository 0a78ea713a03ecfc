// Float32 products large enough to fill the chip. A block copies a slice of each operand into shared memory, where many
// threads use it, and fetches the next slice into registers meanwhile. A prologue runs once for each block.
#include <algorithm>

#include "compiler/backends/gpu/block_product.h"
#include "compiler/backends/gpu/families.h"
#include "compiler/ir/access.h"

namespace camber::codegen {
namespace {

using namespace ir;

constexpr int64_t kSide = 4;    // of a thread's tile of results, and the floats in a vector
constexpr int64_t kSlice = 16;  // of depth, for each split at each step

int64_t steps_of(const ProductSizes& sizes, const BlockTile& tile) {
  return divide_up(sizes.depth, kSlice * tile.splits);
}

BlockTile choose_tile(const ProductSizes& sizes, const Gpu& gpu) {
  // In instructions of one thread, of which a copied element costs about four.
  const auto cost = [&](const BlockTile& tile) {
    const int64_t copies = (tile.rows + tile.columns) * kSlice * tile.splits / gpu.threads;
    const int64_t step = kSlice * (kSide * kSide + 2) + 4 * copies;
    return divide_up(tile.blocks(sizes), gpu.blocks) * (steps_of(sizes, tile) * step + 400 / tile.splits);
  };
  std::vector<BlockTile> candidates;
  for (const int64_t rows : {16, 32, 64, 128}) {
    for (const int64_t columns : {16, 32, 64}) {
      const BlockTile tile{rows, columns, gpu.threads * kSide * kSide / (rows * columns)};
      if (tile.splits >= 1 && tile.splits <= 4) candidates.push_back(tile);
    }
  }
  return std::ranges::min(candidates, {}, cost);
}

class SharedTileWriter {
 public:
  SharedTileWriter(const Node& node, const BlockTile& tile, Stage& stage)
      : stage_(stage),
        printer_(stage.printer),
        out_(printer_.out()),
        sizes_(sizes_of(node)),
        tile_(tile),
        product_(node, tile, stage),
        depth_(kSlice * tile.splits),
        thread_(unflatten(stage.gpu.thread(), {tile.splits, tile.rows / kSide, tile.columns / kSide})) {}

  StageNeeds write() {
    const int64_t floats = std::max(tile_.partial_sums(), right_offset(depth_, 0).constant());
    const StageNeeds needs{"tiles", tile_.blocks(sizes_), printer_.declare_scratch(DType::F32, floats)};
    const int64_t steps = steps_of(sizes_, tile_);
    const auto [first_values, copies] = slices(0);
    const Results results = product_.results();
    if (steps == 1) printer_.load_constants(first_values);
    printer_.load_constants(results.values());
    stage_.await_sources(needs.blocks);
    out_.line("f32 next[{}];", copies.size());
    out_.line("f32 acc[{}] = {{0}};", kSide * kSide);
    fetch(0);
    printer_.rolled_loop(kInnerAxis, steps, [&] {
      printer_.store(kScratch, copies);
      out_.line("sync_block();");
      if (steps > 1) fetch(Index::axis(kInnerAxis, steps) + 1);
      out_.block("", [&] { multiply(); });
      out_.line("sync_block();");
    });
    printer_.load_all(results.values());
    std::vector<Assignment> sums;
    for (int64_t sum = 0; sum < kSide * kSide; ++sum) {
      sums.push_back({product_.partial_offset(thread_[0], own_row(sum / kSide), own_column(sum % kSide)),
                      formatted("acc[{}]", sum)});
    }
    printer_.store(kScratch, sums);
    out_.line("sync_block();");
    results.store();
    return needs;
  }

 private:
  struct Slices {
    std::vector<Expr> values;
    std::vector<Assignment> copies;
  };

  // A thread's rows lie apart and its rows are padded, so that a warp reads different banks.
  Index own_row(int64_t row) const { return thread_[1] + row * (tile_.rows / kSide); }
  Index own_column(int64_t column) const { return thread_[2] * kSide + column; }
  Index left_offset(const Index& row, const Index& depth) const { return row * (depth_ + kSide) + depth; }
  Index right_offset(const Index& depth, const Index& column) const {
    return left_offset(tile_.rows, 0) + depth * tile_.columns + column;
  }

  // This thread's share of one step's operands, and where each goes.
  Slices slices(const Index& step) const {
    Slices found;
    const auto share_out = [&](int64_t lines, int64_t length, const auto& add) {
      const int64_t vectors = lines * length / kSide;
      for (int64_t first = 0; first < vectors; first += stage_.gpu.threads) {
        const Indices at = unflatten((stage_.gpu.thread() + first) % vectors, {lines, length / kSide});
        for (int64_t lane = 0; lane < kSide; ++lane) {
          found.copies.push_back({add(at[0], at[1], lane), formatted("next[{}]", found.copies.size())});
        }
      }
    };
    share_out(tile_.rows, depth_, [&](const Index& row, const Index& run, int64_t lane) {
      found.values.push_back(product_.left(row, {step * (depth_ / kSide) + run, kSide, lane}));
      return left_offset(row, run * kSide + lane);
    });
    share_out(depth_, tile_.columns, [&](const Index& depth, const Index& run, int64_t lane) {
      found.values.push_back(product_.right({step * depth_ + depth}, {run, kSide, lane}));
      return right_offset(depth, run * kSide + lane);
    });
    return found;
  }

  void fetch(const Index& step) {
    const std::vector<Expr> values = slices(step).values;
    printer_.load_all(values);
    for (size_t number = 0; number < values.size(); ++number) {
      out_.line("next[{}] = {};", number, printer_.print(values[number]));
    }
  }

  void multiply() {
    std::vector<std::array<Expr, 2>> terms;
    for (int64_t term = 0; term < kSlice * kSide * kSide; ++term) {
      const Index depth = thread_[0] * kSlice + term / (kSide * kSide);
      terms.push_back({printer_.prepared(load(kScratch, DType::F32, left_offset(own_row(term / kSide % kSide), depth))),
                       printer_.prepared(load(kScratch, DType::F32, right_offset(depth, own_column(term % kSide))))});
    }
    for (size_t term = 0; term < terms.size(); ++term) {
      const std::string left = printer_.print(terms[term][0]);
      out_.line("acc[{0}] = multiply_add({1}, {2}, acc[{0}]);", term % (kSide * kSide), left,
                printer_.print(terms[term][1]));
    }
  }

  Stage& stage_;
  ThreadPrinter& printer_;
  SourceWriter& out_;
  ProductSizes sizes_;
  BlockTile tile_;
  BlockProduct product_;
  int64_t depth_;   // of one step
  Indices thread_;  // its split, and its place down and across
};

}  // namespace

bool suits_shared_tiles(const Node& node, const Gpu& gpu) {
  const bool is_product = node.is<MatMul>() || (node.is<Convolution>() && node.as<Convolution>().groups == 1);
  if (!is_product || gpu.is_mobile) return false;
  const ProductSizes sizes = sizes_of(node);
  if (sizes.depth > kMaxPlainSum) return false;
  const BlockTile tile = choose_tile(sizes, gpu);
  return 3 * tile.blocks(sizes) >= 2 * gpu.blocks && sizes.depth >= kSlice && 2 * sizes.rows > tile.rows &&
         2 * sizes.columns > tile.columns;
}

StageNeeds write_shared_tiles(const Node& node, Stage& stage) {
  return SharedTileWriter(node, choose_tile(sizes_of(node), stage.gpu), stage).write();
}

}  // namespace camber::codegen
