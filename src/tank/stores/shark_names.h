// How AMD SHARK names the folders and files of its tank.
#pragma once

#include <optional>
#include <string>

#include "tank/record.h"

namespace camber::tank {

struct SharkEntry {
  std::string name;
  std::string frontend = "torch";
  int batch_size = 1;
  bool is_dynamic = false;
  std::string tuned;

  // A variant is [dynamic_]FRONTEND[_TUNED][_BSn], and "torch" if it is empty. Rejects what SHARK could not have named.
  static SharkEntry of(const Selector& selector);

  // The entry that would be stored as `mlir` in `folder`, if there is one.
  static std::optional<SharkEntry> stored_as(const std::string& folder, const std::string& mlir);

  void check() const;
  std::string flat_name() const;  // with underscores for slashes
  std::string variant() const;
  std::string folder() const;
  std::string mlir() const;
};

}  // namespace camber::tank
