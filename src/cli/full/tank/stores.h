// The flags for other projects' stores: AMD SHARK's tank and sunnypilot's catalogue.
#pragma once

#include "cli/full/tank/flags.h"
#include "tank/layout.h"

namespace camber::cli {

std::unique_ptr<tank::Layout> open_shark(const StoreFlags& flags, const tank::Cache& cache);
std::unique_ptr<tank::Layout> open_sunnypilot(const StoreFlags& flags, const tank::Cache& cache);

// Rejects the flags that belong to another layout.
void check_layout_flags(const StoreFlags& flags);

// SHARK's names lose their slashes in the cache.
tank::Selector as_cached(const tank::Cache& cache, const tank::Selector& typed);

// The parts of a variant in SHARK's tank, one flag each.
class SharkFlags {
 public:
  std::vector<Option> added_to(std::vector<Option> options);

  // Spells `wanted` as SHARK's tank lists it, so that each entry has one place in the cache.
  void apply_to(tank::Selector& wanted, const std::string& layout) const;

 private:
  std::optional<std::string> frontend_;
  std::optional<int> batch_size_;
  bool is_dynamic_ = false;
  std::optional<std::string> tuned_;
};

// push --meta-from.
class BundleFlags {
 public:
  std::vector<Option> added_to(std::vector<Option> options);

  // Adds what the catalogue says of the entry's bundle, where the user has not said otherwise.
  void apply_to(const std::string& entry, Properties& meta, ModelOptions& options) const;

 private:
  std::optional<std::string> catalogue_;
  std::optional<std::string> bundle_;
};

}  // namespace camber::cli
