// Finding the files that hold a model or an artifact: the plain file, or its chunks.
#pragma once

#include <sys/stat.h>

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <vector>

#include "base/files.h"

namespace camber {

// A plain file or one chunk, as it was when it was found. It is held open, so a file that is renamed over it does no
// harm.
class FilePart {
 public:
  // Bad input unless it is a regular file.
  explicit FilePart(Path path);

  // For when there are more chunks than a process can hold open.
  void close() { held_.reset(); }

  const Path& path() const { return path_; }
  uint64_t size() const { return version_.size; }
  bool has_changed() const;

  // After close(), it fails if the file has changed.
  std::shared_ptr<const Descriptor> open() const;

  // Fills `target` from `file`, which open() gave.
  void read(const Descriptor& file, uint64_t offset, std::span<std::byte> target) const;

 private:
  struct Version {
    uint64_t inode = 0;
    uint64_t size = 0;
    int64_t seconds = 0;
    int64_t nanoseconds = 0;

    bool operator==(const Version&) const = default;
  };

  static Version version_of(const struct stat& status);

  Path path_;
  std::shared_ptr<const Descriptor> held_;
  Version version_;
};

std::optional<size_t> parse_chunk_count(std::string_view manifest);

// What the manifest of `path` says. One that holds no count is bad input.
size_t chunk_count(const Path& path);

// Calls `use` with the parts in order, and again if a writer replaced chunks meanwhile. A missing one is named.
// A plain file beside chunks with other contents is bad input, since either could be the one that is meant.
void with_parts(const Path& path, const std::function<void(const std::vector<FilePart>&)>& use);

// Each part, mapped by itself.
std::vector<SharedBytes> map_parts(const Path& path);

// What a build depends on: the manifest and every chunk, the plain file, or both.
std::vector<Path> files_holding(const Path& path);

}  // namespace camber
