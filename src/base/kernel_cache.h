// Compiled code or tuning records, kept by the fingerprint of everything that went into it.
#pragma once

#include <functional>
#include <optional>

#include "base/files.h"
#include "base/fingerprint.h"

namespace camber {

// The cache only saves time. A damaged entry is a miss, and a folder that cannot be written costs one note.
class KernelCache {
 public:
  explicit KernelCache(std::function<void(const std::string&)> note, std::string_view subfolder = "kernels");

  std::optional<SharedBytes> find(const Fingerprint& key) const;
  void keep(const Fingerprint& key, const SharedBytes& code);

 private:
  std::optional<Path> folder_;
  std::function<void(const std::string&)> note_;  // may be empty
};

}  // namespace camber
