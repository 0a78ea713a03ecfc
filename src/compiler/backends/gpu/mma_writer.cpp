#include "compiler/backends/gpu/mma_writer.h"

namespace camber::codegen::gpu {

using namespace ir;

constexpr int64_t kWordsInRun = 4;

MmaWriter::MmaWriter(const Site& site, NodeOutput& output)
    : printer_(output.printer),
      site_(site),
      output_(output),
      out_(printer_.out()),
      tiling_(site.tiling),
      run_(kVectorBytes / static_cast<int64_t>(size_of(site.scheduled.kernel->arithmetic.left))),
      row_fragments_(tiling_.tile[0] / kFragmentRows),
      column_fragments_(tiling_.tile[1] / kFragmentColumns),
      matmul_(site, printer_),
      warp_(unflatten(thread_of(site) / site.target.lanes, {tiling_.splits, tiling_.grid[0], tiling_.grid[1]})),
      trips_(divide_up(sizes_of(site.node).depth, 4 * run_ * tiling_.splits * tiling_.unroll)) {}

NodeNeeds MmaWriter::write() {
  const BlockTile tile(tiling_);
  const DType sum_type = site_.scheduled.kernel->arithmetic.sums;
  const NodeNeeds needs{tile.blocks(sizes_of(site_.node)), printer_.declare_scratch(sum_type, tile.partial_sums())};
  const Results results = matmul_.results();
  const bool has_spare_registers = results.values().size() <= 8;
  std::vector<Element> elements;
  for (int64_t turn = 0; turn < tiling_.unroll; ++turn) add_elements(turn, elements);
  std::vector<Expr> operands;
  for (const Element& element : elements) operands.push_back(element.operand);

  if (trips_ == 1) printer_.load_constants(operands);
  if (has_spare_registers) printer_.load_constants(results.values());
  output_.await_sources(needs.blocks);
  if (trips_ == 1) printer_.load_all(operands);
  if (has_spare_registers) printer_.load_all(results.values());
  out_.line("{} sums[{}][{}][4] = {{}};", value_type(sum_type), row_fragments_, column_fragments_);
  printer_.rolled_loop(kInnerAxis, trips_, [&] {
    printer_.load_all(operands);
    const size_t each = elements.size() / tiling_.unroll;
    for (size_t first = 0; first < elements.size(); first += each) multiply(std::span(elements).subspan(first, each));
  });
  printer_.load_all(results.values());
  share_sums();
  is_float(sum_type) ? matmul_.store(results) : results.store();
  return needs;
}

std::string MmaWriter::word_of(std::span<const Element> elements, bool /*is_left*/) {
  const std::string low = printer_.print_float16(elements[0].operand);
  return formatted("pair({}, {})", low, printer_.print_float16(elements[1].operand));
}

// A run for each of the thread's rows, and then for each of its columns.
void MmaWriter::add_elements(int64_t turn, std::vector<Element>& elements) {
  const Index number = (Index::axis(kInnerAxis, trips_) * tiling_.unroll + turn) * tiling_.splits + warp_[0];
  const Index run = number * 4 + quarter();
  for (int64_t at = 0; at < 2 * row_fragments_ * run_; ++at) {
    const Expr factor = matmul_.left(own_row(at / run_), {run, run_, at % run_});
    elements.push_back({factor, operand_of(factor, true)});
  }
  for (int64_t at = 0; at < column_fragments_ * run_; ++at) {
    const Expr factor = matmul_.right({run, run_, at % run_}, {first_column(at / run_) + line()});
    elements.push_back({factor, operand_of(factor, false)});
  }
}

void MmaWriter::multiply(std::span<const Element> elements) {
  std::vector<std::string> words;
  for (int64_t first = 0; first < std::ssize(elements); first += run_ / kWordsInRun) {
    const bool is_left = first < 2 * row_fragments_ * run_;
    words.push_back(out_.define("u32", word_of(elements.subspan(first, run_ / kWordsInRun), is_left)));
  }
  for (const int64_t half : {0, 2}) {
    const auto word = [&](int64_t run, int64_t which) { return words[run * kWordsInRun + half + which]; };
    for (int64_t row = 0; row < row_fragments_; ++row) {
      for (int64_t column = 0; column < column_fragments_; ++column) {
        const int64_t run = 2 * row_fragments_ + column;
        out_.line("{}(sums[{}][{}], {}, {}, {}, {}, {}, {});", instruction(), row, column, word(2 * row, 0),
                  word(2 * row + 1, 0), word(2 * row, 1), word(2 * row + 1, 1), word(run, 0), word(run, 1));
      }
    }
  }
}

void MmaWriter::share_sums() {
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

NodeNeeds write_mma(const Site& site, NodeOutput& output) { return MmaWriter(site, output).write(); }

}  // namespace camber::codegen::gpu
