// Telling the temporary folders that are in use from those of killed processes.
#pragma once

#include <filesystem>

#include "base/os/descriptor.h"

namespace camber {

// A new folder, and a file beside it that stays locked for as long as this process lives. The file is made first and
// removed last, so a kill at any moment leaves nothing that a later process cannot recognise.
class ScratchClaim {
 public:
  // First removes what this user's killed processes left in `root`.
  explicit ScratchClaim(const std::filesystem::path& root);

  const std::filesystem::path& folder() const { return folder_; }

  // Removes the folder with its contents, and then the file. Other threads may still be writing there.
  void release() const;

 private:
  std::filesystem::path folder_;
  Descriptor lock_;
};

}  // namespace camber
