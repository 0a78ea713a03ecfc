#include "cli/full/tank/layouts.h"

#include <algorithm>

#include "cli/full/tank/stores.h"
#include "tank/tree/keys.h"
#include "tank/tree/tree_layout.h"
#include "tools/compile/this_machine.h"

namespace camber::cli {
namespace {

std::unique_ptr<tank::Layout> open_tree(const StoreFlags& flags, const tank::Cache& cache) {
  std::vector<std::string> keys;
  for (const Path& pem : flags.trusted_keys) keys.push_back(tank::read_public_key(pem));
  return tank::tree_layout(cache, this_machine(flags.device, flags.target, cache.observer()), keys);
}

struct LayoutEntry {
  std::string_view name;
  decltype(&open_layout) open;
};

constexpr auto kLayouts = std::to_array<LayoutEntry>({
    {"camber", open_tree},
    {"shark", open_shark},
    {"sunnypilot", open_sunnypilot},
});

}  // namespace

std::unique_ptr<tank::Layout> open_layout(const StoreFlags& flags, const tank::Cache& cache) {
  const auto* named = std::ranges::find(kLayouts, flags.layout, &LayoutEntry::name);
  if (named == kLayouts.end()) {
    reject("unknown layout {}; the layouts are {}", in_quotes(flags.layout),
           joined(kLayouts, ", ", std::mem_fn(&LayoutEntry::name)));
  }
  check_layout_flags(flags);
  return named->open(flags, cache);
}

}  // namespace camber::cli
