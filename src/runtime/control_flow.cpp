#include "runtime/control_flow.h"

namespace camber {

std::vector<BasicBlock> basic_blocks(const Variant& variant) {
  std::vector<BasicBlock> blocks;
  const auto end_block_at = [&](uint32_t end) { blocks.push_back({blocks.empty() ? 0 : blocks.back().end, end}); };

  std::vector<BasicBlock::Branch> open;  // of the loops around this place, whose exits are still unknown
  const auto close_loops_before = [&](uint32_t launch) {
    for (; !open.empty() && variant.loops[open.back().loop].end <= launch; open.pop_back()) {
      BasicBlock::Branch& branch = open.back();
      end_block_at(variant.loops[branch.loop].end);
      branch.exit = blocks.size();
      blocks[branch.body - 1].branch = blocks.back().branch = branch;
    }
  };
  for (size_t loop = 0; loop < variant.loops.size(); ++loop) {
    close_loops_before(variant.loops[loop].first);
    end_block_at(variant.loops[loop].first);
    open.push_back({loop, blocks.size()});
  }
  const auto count = static_cast<uint32_t>(variant.launches.size());
  close_loops_before(count);
  end_block_at(count);
  return blocks;
}

}  // namespace camber
