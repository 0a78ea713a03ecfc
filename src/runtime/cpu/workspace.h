// The memory that a session's kernels write, but for the outputs: the arena, each thread's scratch, and the states.
#pragma once

#include <vector>

#include "artifact/plan.h"
#include "base/os/pages.h"

namespace camber::cpu {

class Workspace {
 public:
  Workspace(const Interface& interface, const Variant& variant, unsigned threads);
  Workspace(const Workspace&) = delete;
  Workspace& operator=(const Workspace&) = delete;
  ~Workspace();

  std::byte* arena() const { return pages_.data(); }
  std::byte* scratch(unsigned thread) const { return pages_.data() + layout_.scratch[thread]; }
  std::byte* state(size_t index, unsigned parity) const { return pages_.data() + layout_.states[2 * index + parity]; }

  bool holds(const Loop& loop) const;  // its condition
  void zero_states();

  // Under AddressSanitizer, forbids all of the arena and the scratch that `launch` has not declared.
  void confine_to(const Launch& launch, const Kernel& kernel);

 private:
  struct Layout {
    Layout(const Interface& interface, const Variant& variant, unsigned threads);

    std::vector<size_t> scratch;
    size_t scratch_end = 0;
    std::vector<size_t> states;
    size_t end = 0;
  };

  Layout layout_;
  bool is_sparse_;
  Pages pages_;
};

}  // namespace camber::cpu
