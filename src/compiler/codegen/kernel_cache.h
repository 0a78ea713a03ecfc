// Compiled code or tuning records, kept by the fingerprint of everything that went into it.
#pragma once

#include <optional>

#include "base/fingerprint.h"
#include "compiler/model.h"

namespace camber::codegen {

// The cache only saves time. A damaged entry is a miss, and a folder that cannot be written costs one note.
class KernelCache {
 public:
  explicit KernelCache(NoteSink note, std::string_view subfolder = "kernels");

  std::optional<SharedBytes> find(const Fingerprint& key) const;
  void keep(const Fingerprint& key, const SharedBytes& code);

 private:
  std::optional<Path> folder_;
  NoteSink note_;
  bool noted_ = false;
};

}  // namespace camber::codegen
