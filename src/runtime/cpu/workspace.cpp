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

// An interface does not show the sizes that the data decides inside the model, but only their bounds ask for this much.
// A step that really uses more is too long for its first page faults to matter.
constexpr size_t kMostResidentBytes = size_t{256} << 20;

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
    : layout_(interface, variant, threads),
      is_sparse_(!interface.sizes.empty() || layout_.scratch_end > kMostResidentBytes),
      pages_(layout_.end, is_sparse_ ? Pages::Use::Sparse : Pages::Use::Whole) {
  if (is_sparse_) {
    for (const Launch& launch : variant.launches) {
      for (const Range& range : launch.ranges) {
        if (range.space == Space::Arena && range.written) pages_.start_small_at(range.offset);
      }
    }
    for (const size_t start : layout_.scratch) pages_.start_small_at(start);
  }
  fault_in(std::span(pages_.data(), layout_.end).subspan(is_sparse_ ? layout_.scratch_end : 0));
}

// Poison would outlast the mapping.
Workspace::~Workspace() { ASAN_UNPOISON_MEMORY_REGION(pages_.data(), layout_.scratch_end); }

// The last launch need not have declared it.
__attribute__((no_sanitize("address"))) bool Workspace::holds(const Loop& loop) const {
  return arena()[loop.condition] != std::byte{0};
}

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
