// Operands go straight from memory to the registers that the tensor cores read, with no copy in shared memory.
//
// A sum does not care in which order its depth is taken, so long as both operands agree. So where the instruction
// expects a thread to hold two pairs that lie apart, it is given any two of eight adjacent elements: one 16-byte load.
#include <algorithm>

#include "compiler/codegen/gpu/families.h"
#include "compiler/codegen/gpu/warp_tiling.h"
#include "compiler/ir/access.h"
#include "compiler/ir/rewrite.h"

namespace camber::codegen {
namespace {

using namespace ir;

constexpr int64_t kRun = 8;  // of depth, for each thread in each turn

class TensorCoreWriter {
 public:
  TensorCoreWriter(const Node& node, Stage& stage)
      : contraction_(contraction_of(node)),
        stage_(stage),
        printer_(stage.printer),
        out_(printer_.out()),
        batch_(node.shape.begin(), node.is<MatMul>() ? node.shape.end() - 2 : node.shape.begin()),
        rows_(node.shape.begin() + std::ssize(batch_), node.shape.end() - 1),
        sizes_{element_count(batch_), element_count(rows_), node.shape.back(), element_count(contraction_.depth),
               left_bytes()},
        tiling_(choose_warp_tiling(sizes_, stage.gpu)),
        grid_{sizes_.batch, divide_up(sizes_.rows, tiling_.rows()), divide_up(sizes_.columns, tiling_.columns())},
        block_(unflatten(Index::axis(kBlockAxis, element_count(grid_)), grid_)),
        warp_(unflatten(thread_index() / kWarpThreads, {tiling_.splits, tiling_.row_warps, tiling_.column_warps})),
        steps_(divide_up(sizes_.depth, kFragmentDepth * tiling_.splits * tiling_.unroll)) {}

  StageNeeds write() {
    out_.line("// {}x{} results for each block, {}x{} for each warp", tiling_.rows(), tiling_.columns(),
              tiling_.row_fragments * kFragmentRows, tiling_.column_fragments * kFragmentColumns);
    const StageNeeds needs{
        .family = "tensor",
        .blocks = element_count(grid_),
        .partial_bytes = declare_partial_sums(printer_, DType::F32, tiling_.splits * tiling_.rows() * tiling_.pitch())};
    const Results results = shared_results();
    const bool has_spare_registers = results.values().size() <= 8;
    std::vector<Expr> operands;
    for (int64_t turn = 0; turn < tiling_.unroll; ++turn) add_operands(turn, operands);

    if (steps_ == 1) printer_.load_constants(operands);
    if (has_spare_registers) printer_.load_constants(results.values());
    stage_.await_sources(needs.blocks);
    if (steps_ == 1) printer_.load_all(operands);
    if (has_spare_registers) printer_.load_all(results.values());
    out_.line("f32 sums[{}][{}][4] = {{}};", tiling_.row_fragments, tiling_.column_fragments);
    if (steps_ > 1) out_.line("#pragma unroll 1");
    printer_.loop(kInnerAxis, steps_, [&] {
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
  static Index line() { return thread_index() % kWarpThreads / 4; }
  static Index quarter() { return thread_index() % 4; }

  // Within the block's tile. A fragment of rows is two sets of eight lines.
  Index own_row(int64_t set) const { return warp_[1] * (tiling_.row_fragments * kFragmentRows) + 8 * set + line(); }
  Index first_column(int64_t fragment) const {
    return (warp_[2] * tiling_.column_fragments + fragment) * kFragmentColumns;
  }

  int64_t left_bytes() const {
    const Expr read = principal_load(printer_.graph(), contraction_.factors[0]);
    return read && storage_type(printer_.graph()[read->source]) == DType::F16 ? 2 : 4;
  }

  // Rows past the end repeat the last.
  Indices position_of(const Index& row, const Index& column) const {
    Indices position = unflatten(block_[0], batch_);
    for (const Index& digit : unflatten(clamp(block_[1] * tiling_.rows() + row, sizes_.rows), rows_)) {
      position.push_back(digit);
    }
    position.push_back(column);
    return position;
  }

  // A run for each of the thread's rows, and then for each of its columns. Depth past the end is zero.
  void add_operands(int64_t turn, std::vector<Expr>& operands) const {
    const Index number = (Index::axis(kInnerAxis, steps_) * tiling_.unroll + turn) * tiling_.splits + warp_[0];
    const int64_t adjacent = power_dividing(contraction_.depth.back(), kRun);
    Shape pieces = contraction_.depth;
    pieces.back() /= adjacent;
    const auto add_run = [&](const Expr& factor, const Indices& position) {
      for (int64_t element = 0; element < kRun; ++element) {
        const Index piece = (number * 4 + quarter()) * (kRun / adjacent) + element / adjacent;
        Indices depth = unflatten(clamp(piece, element_count(pieces)), pieces);
        depth.back() = depth.back() * adjacent + element % adjacent;
        const Expr value = substitute(factor, contraction_.at(position, depth));
        operands.push_back(
            printer_.prepared(select(in_range(piece, element_count(pieces)), value, literal(DType::F32, 0))));
      }
    };
    for (int64_t set = 0; set < 2 * tiling_.row_fragments; ++set) {
      add_run(contraction_.factors[0], position_of(own_row(set), 0));
    }
    for (int64_t fragment = 0; fragment < tiling_.column_fragments; ++fragment) {
      const Index column = block_[2] * tiling_.columns() + first_column(fragment) + line();
      add_run(contraction_.factors[1], position_of(0, clamp(column, sizes_.columns)));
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

  Index partial_offset(const Index& split, const Index& row, const Index& column) const {
    return (split * tiling_.rows() + row) * tiling_.pitch() + column;
  }

  void share_sums() {
    std::vector<Assignment> sums;
    for (int64_t row = 0; row < tiling_.row_fragments; ++row) {
      for (int64_t column = 0; column < tiling_.column_fragments; ++column) {
        for (int64_t sum = 0; sum < 4; ++sum) {
          sums.push_back(
              {partial_offset(warp_[0], own_row(2 * row + sum / 2), first_column(column) + quarter() * 2 + sum % 2),
               formatted("sums[{}][{}][{}]", row, column, sum)});
        }
      }
    }
    printer_.store(kPartialSums, sums);
    out_.line("sync_block();");
  }

  // The block's results are dealt out afresh, a few adjacent columns to each thread.
  Results shared_results() const {
    Results results(contraction_, stage_);
    const int64_t size = tiling_.rows() * tiling_.columns();
    const int64_t width = power_dividing(sizes_.columns, std::clamp<int64_t>(size / kBlockThreads, 1, 4));
    const int64_t count = size / width;
    const int64_t across = tiling_.columns() / width;
    for (int64_t first = 0; first < count; first += kBlockThreads) {
      const Index number = thread_index() + first;
      const Indices at = unflatten(clamp(number, count), {tiling_.rows(), across});
      const Index group = block_[2] * across + at[1];
      Expr live = apply(Op::And, {in_range(number, count), in_range(group, sizes_.columns / width)});
      live = apply(Op::And, {live, in_range(block_[1] * tiling_.rows() + at[0], sizes_.rows)});
      for (int64_t lane = 0; lane < width; ++lane) {
        Expr sum;
        for (int64_t split = 0; split < tiling_.splits; ++split) {
          const Expr part = load(kPartialSums, DType::F32, partial_offset(split, at[0], at[1] * width + lane));
          sum = sum ? sum + part : part;
        }
        results.add(position_of(at[0], clamp(group, sizes_.columns / width) * width + lane), live, sum);
      }
    }
    return results;
  }

  Contraction contraction_;
  Stage& stage_;
  ThreadPrinter& printer_;
  SourceWriter& out_;
  Shape batch_;
  Shape rows_;
  ProductSizes sizes_;
  WarpTiling tiling_;
  Shape grid_;
  Indices block_;  // its batch, and its place down and across
  Indices warp_;   // its split, and its place down and across
  int64_t steps_;  // of the loop over the depth
};

}  // namespace

StageNeeds write_tensor_cores(const Node& node, Stage& stage) { return TensorCoreWriter(node, stage).write(); }

}  // namespace camber::codegen
