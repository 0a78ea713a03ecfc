// A warp takes 16 queries, and the block's keys and values pass through shared memory. A thread's scores are laid out
// as the next product wants its left operand, so they never leave it.
//
// The queries stay in shared memory too. NVRTC 13.0 overwrites registers that a loop gives to wgmma again and again.
#include "compiler/backends/cuda/pipelined.h"
#include "compiler/backends/gpu/attention_writer.h"

namespace camber::codegen::gpu {
namespace {

using namespace ir;

constexpr int64_t kStepDepth = 16;  // of one instruction
constexpr int64_t kKeyFragments = kKeysInPanel / kFragmentColumns;

class PipelinedAttention : AttentionWriter {
 public:
  PipelinedAttention(const Site& site, NodeOutput& output)
      : AttentionWriter(site, output, kKeysInPanel),
        product_(uses_warpgroups(site, site.tiling, Precision::Fast) ? "WarpgroupProduct" : "WarpProduct"),
        panels_(divide_up(depth_, kSliceDepth)),
        fragments_(tile_.columns / kFragmentColumns),
        ring_(site, output, {queries(), keys(), values()}, trips_, product_) {}

  NodeNeeds write() {
    hold_fragments(kKeyFragments);
    for (int64_t sum = 0; sum < 4 * fragments_; ++sum)
      sums_.push_back({sum / 2 % 2, {sizes_.columns, (block_[2] * fragments_ + sum / 4) * 4 + quarter(), 2, sum % 2}});
    const NodeNeeds needs{tile_.blocks(sizes_), std::max(ring_.bytes(), declare_scratch(0))};
    ring_.fill(needs.blocks);
    declare_carried();
    ring_.loop([&] { start_scores(); }, [&] { add_values(); });
    if (tile_.splits > 1) out_.line("sync_block();");
    finish();
    return needs;
  }

 private:
  using Kind = StagedOperand::Kind;
  enum Side : uint8_t { Queries, Keys, Values };

  InRun key_at(const Index& slice, const Index& key) const {
    return {sizes_.depth, slice * (tile_.splits * kKeysInPanel) + key};
  }

  InRun depth_at(const Index& panel, const BlockMatMul::InRun& term) const {
    return {depth_, panel * (kSliceDepth / term.length) + term.run, term.length, term.element};
  }

  StagedOperand queries() {
    const auto element = [this](const Index& /*slice*/, const Index& row, const BlockMatMul::InRun& term) {
      const InRun depth = depth_at(row / tile_.rows, term);
      const InRun own = row_at(row % tile_.rows);
      return this->element(scores_.operands[0], own, depth, {depth.exists, own.exists});
    };
    return {DType::F16, panels_ * tile_.rows, Kind::Resident, element};
  }

  // The panels of each split lie together.
  StagedOperand keys() {
    const auto element = [this](const Index& slice, const Index& row, const BlockMatMul::InRun& term) {
      const Indices at = unflatten(row, {tile_.splits, panels_, kKeysInPanel});
      const InRun depth = depth_at(at[1], term);
      const InRun own = key_at(slice, at[0] * kKeysInPanel + at[2]);
      return this->element(scores_.operands[1], depth, own, {depth.exists, own.exists});
    };
    return {DType::F16, tile_.splits * panels_ * kKeysInPanel, Kind::Computed, element};
  }

  StagedOperand values() {
    const auto element = [this](const Index& slice, const Index& row, const BlockMatMul::InRun& term) {
      const int64_t runs = tile_.columns / term.length;
      const InRun column(sizes_.columns, block_[2] * runs + term.run, term.length, term.element);
      const InRun own = key_at(slice, row);
      return this->element(site_.node.operands[1], own, column, {column.exists, own.exists});
    };
    return {DType::F16, tile_.splits * kKeysInPanel, Kind::Computed, element};
  }

  void start_scores() {
    out_.line("f32 products[{}] = {{0}};", 4 * kKeyFragments);
    const Index first_row = thread_of(site_) % sharers_ / site_.target.lanes * kFragmentRows;
    for (int64_t panel = 0; panel < panels_; ++panel) {
      const int64_t steps = divide_up(std::min(depth_ - panel * kSliceDepth, kSliceDepth), kStepDepth);
      const std::string queries = ring_.address_of(Queries, first_row + panel * tile_.rows);
      const std::string keys = ring_.address_of(Keys, (split_ * panels_ + panel) * kKeysInPanel);
      out_.line("{}::start<f16, f16, 0, 0, {}>(*(f32(*)[1][{}][4])products, {}, {});", product_, steps, kKeyFragments,
                queries, keys);
    }
  }

  void add_values() {
    out_.line("{}::finish(*(f32(*)[{}][4])products);", product_, kKeyFragments);
    const std::vector<std::string> pairs = write_weight_pairs();
    std::vector<std::string> weights;  // by step and register
    for (int64_t at = 0; at < 2 * kKeyFragments; ++at) weights.push_back(pairs[at % 2 * kKeyFragments + at / 2]);
    out_.line("u32 weights[][4] = {{{}}};", joined(weights));
    const std::string values = ring_.address_of(Values, split_ * kKeysInPanel);
    out_.line("{}::start_from<true>(*(f32(*)[{}][4])sums, weights, {});", product_, fragments_, values);
    out_.line("{}::finish(*(f32(*)[{}][4])sums);", product_, fragments_);
  }

  Index own_column(const Index& number) const override {
    return number / 2 * kFragmentColumns + quarter() * 2 + number % 2;
  }

  std::string product_;
  int64_t panels_;     // that a key's depth takes
  int64_t fragments_;  // of the block's columns
  Ring ring_;
};

}  // namespace

NodeNeeds write_pipelined_attention(const Site& site, NodeOutput& output) {
  return PipelinedAttention(site, output).write();
}

}  // namespace camber::codegen::gpu
