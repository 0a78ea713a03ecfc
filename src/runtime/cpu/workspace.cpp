#include "runtime/cpu/workspace.h"

#include <algorithm>

#if __has_include(<sanitizer/asan_interface.h>)
#include <sanitizer/asan_interface.h>  // its macros do nothing in other builds
#else
#define ASAN_POISON_MEMORY_REGION(start, size) ((void)(start), (void)(size))
#define ASAN_UNPOISON_MEMORY_REGION(start, size) ((void)(start), (void)(size))
#endif

namespace camber::cpu {
namespace {

// Keeps threads off each other's cache lines, and leaves a sanitizer something to guard.
constexpr size_t kGap = 128;

}  // namespace

Workspace::Layout::Layout(const Interface& interface, const Variant& variant, unsigned threads) {
  const auto take = [&](size_t size) {
    const auto padded = static_cast<int64_t>(round_up(size, kGap) + kGap);
    return std::exchange(end, static_cast<size_t>(checked_add(static_cast<int64_t>(end), padded)));
  };
  take(variant.arena_bytes);

  uint64_t scratch_bytes = 0;
  for (const Kernel& kernel : variant.kernels) scratch_bytes = std::max(scratch_bytes, kernel.scratch_bytes);
  for (unsigned thread = 0; thread < threads; ++thread) scratch.push_back(take(scratch_bytes));
  scratch_end = end;

  for (const TensorSpec& state : interface.states) {
    for (int copy = 0; copy < 2; ++copy) states.push_back(take(state.bytes()));
  }
}

Workspace::Workspace(const Interface& interface, const Variant& variant, unsigned threads)
    : layout_(interface, variant, threads), pages_(layout_.end) {}

// Poison would outlast the mapping.
Workspace::~Workspace() { ASAN_UNPOISON_MEMORY_REGION(pages_.data(), layout_.scratch_end); }

void Workspace::zero_states() {
  std::fill(pages_.data() + layout_.scratch_end, pages_.data() + layout_.end, std::byte{0});
}

void Workspace::confine_to(const Launch& launch, const Kernel& kernel) {
  ASAN_POISON_MEMORY_REGION(pages_.data(), layout_.scratch_end);
  for (const Range& range : launch.ranges) {
    if (range.space == Space::Arena) ASAN_UNPOISON_MEMORY_REGION(arena() + range.offset, range.size);
  }
  for (const size_t start : layout_.scratch) ASAN_UNPOISON_MEMORY_REGION(pages_.data() + start, kernel.scratch_bytes);
}

}  // namespace camber::cpu
