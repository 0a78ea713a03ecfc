// A variant's launches as basic blocks: the stretches between the places where the host must test a loop's condition.
#pragma once

#include <optional>
#include <vector>

#include "artifact/plan.h"

namespace camber {

struct BasicBlock {
  // A loop is tested at the end of the block before it, and at the end of its own last block.
  struct Branch {
    size_t loop = 0;  // among the variant's
    size_t body = 0;  // the block that follows if the condition holds
    size_t exit = 0;  // and otherwise
  };

  uint32_t first = 0;  // the launches [first, end), which may be none
  uint32_t end = 0;
  std::optional<Branch> branch;  // the step ends with the one block that has none
};

// In the order of their launches. A step starts at the first, and ends with the last.
std::vector<BasicBlock> basic_blocks(const Variant& variant);

// Takes a step: calls `run` with the number of each block in turn, and `holds` with that of a loop for its condition.
template <class Run, class Holds>
void follow(const std::vector<BasicBlock>& blocks, const Run& run, const Holds& holds) {
  for (size_t block = 0;;) {
    run(block);
    const std::optional<BasicBlock::Branch>& branch = blocks[block].branch;
    if (!branch) return;
    block = holds(branch->loop) ? branch->body : branch->exit;
  }
}

}  // namespace camber
