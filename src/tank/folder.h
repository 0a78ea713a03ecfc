// A source on this machine, such as a memory stick.
#pragma once

#include "tank/source.h"

namespace camber::tank {

// The functions are those of Source.
class Folder {
 public:
  explicit Folder(Path root);

  std::optional<std::string> read(const std::string& path) const;
  Listing list(const std::string& prefix, Depth depth) const;
  void copy(const RemoteFile& file, PartialFile& into, const ByteProgress& progress) const;

 private:
  Path path_of(const std::string& path) const { return path.empty() ? root_ : root_ / path; }

  Path root_;
};

}  // namespace camber::tank
