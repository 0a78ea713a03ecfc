// Float32 matmuls large enough to fill the chip. A block copies a slice of each operand into shared memory, where many
// threads use it, and fetches the next slice into registers meanwhile. A prologue runs once for each block.
#include <algorithm>

#include "compiler/backends/gpu/block_matmul.h"

namespace camber::codegen::gpu {
namespace {

using namespace ir;

class SharedTileWriter {
 public:
  SharedTileWriter(const Site& site, NodeOutput& output)
      : site_(site),
        output_(output),
        printer_(output.printer),
        out_(printer_.out()),
        sizes_(sizes_of(site.node)),
        tile_(site.tiling),
        matmul_(site, printer_),
        depth_(kSlice * tile_.splits),
        thread_(unflatten(thread_of(site), {tile_.splits, site.tiling.grid[0], site.tiling.grid[1]})) {}

  NodeNeeds write() {
    const int64_t floats = std::max(tile_.partial_sums(), right_offset(depth_, 0).constant());
    const NodeNeeds needs{tile_.blocks(sizes_), printer_.declare_scratch(DType::F32, floats)};
    const Size trips = divide_up(sizes_.depth, depth_);
    const auto [first_values, copies] = slices(0);
    const Results results = matmul_.results();
    if (trips == 1) printer_.load_constants(first_values);
    printer_.load_constants(results.values());
    output_.await_sources(needs.blocks);
    out_.line("f32 next[{}];", copies.size());
    out_.line("f32 acc[{}] = {{0}};", kSide * kSide);
    fetch(0);
    printer_.rolled_loop(kInnerAxis, trips, [&] {
      printer_.store(kScratch, copies);
      out_.line("sync_block();");
      if (trips != 1) fetch(Index::axis(kInnerAxis, trips) + 1);
      out_.block("", [&] { multiply(); });
      out_.line("sync_block();");
    });
    printer_.load_all(results.values());
    std::vector<Assignment> sums;
    for (int64_t sum = 0; sum < kSide * kSide; ++sum) {
      sums.push_back({matmul_.partial_offset(thread_[0], own_row(sum / kSide), own_column(sum % kSide)),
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

  // This thread's share of one trip's operands, and where each goes.
  Slices slices(const Index& trip) const {
    Slices found;
    const auto share_out = [&](int64_t lines, int64_t length, const auto& add) {
      const int64_t vectors = lines * length / kSide;
      for (int64_t first = 0; first < vectors; first += site_.launch.threads) {
        const Indices at = unflatten((thread_of(site_) + first) % vectors, {lines, length / kSide});
        for (int64_t lane = 0; lane < kSide; ++lane) {
          found.copies.push_back({add(at[0], at[1], lane), formatted("next[{}]", found.copies.size())});
        }
      }
    };
    share_out(tile_.rows, depth_, [&](const Index& row, const Index& run, int64_t lane) {
      found.values.push_back(matmul_.left(row, {trip * (depth_ / kSide) + run, kSide, lane}));
      return left_offset(row, run * kSide + lane);
    });
    share_out(depth_, tile_.columns, [&](const Index& depth, const Index& run, int64_t lane) {
      found.values.push_back(matmul_.right({trip * depth_ + depth}, {run, kSide, lane}));
      return right_offset(depth, run * kSide + lane);
    });
    return found;
  }

  void fetch(const Index& trip) {
    const std::vector<Expr> values = slices(trip).values;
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

  const Site& site_;
  NodeOutput& output_;
  ThreadPrinter& printer_;
  SourceWriter& out_;
  MatMulSizes sizes_;
  BlockTile tile_;
  BlockMatMul matmul_;
  int64_t depth_;   // of one trip
  Indices thread_;  // its split, and its place down and across
};

}  // namespace

NodeNeeds write_shared_tiles(const Site& site, NodeOutput& output) { return SharedTileWriter(site, output).write(); }

}  // namespace camber::codegen::gpu
