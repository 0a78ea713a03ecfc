// Finding the files that hold a model or an artifact: the plain file, or its chunks.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <vector>

#include "base/files.h"

namespace camber {

// A plain file or one chunk, as it was when it was found.
class FilePart {
 public:
  // Bad input unless it is a regular file.
  explicit FilePart(Path path);

  const Path& path() const { return path_; }
  uint64_t size() const { return version_.size; }
  bool has_changed() const { return version_of(path_) != version_; }

  // Fails if the file has changed. No descriptor is kept, since there may be more chunks than a process can open.
  Descriptor open() const;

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

  static std::optional<Version> version_of(const Path& path);

  Path path_;
  Version version_;
};

std::optional<size_t> parse_chunk_count(std::string_view manifest);

// What the manifest of `path` says. One that holds no count is bad input.
size_t chunk_count(const Path& path);

// Calls `use` with the parts in order, and again if a writer replaced them meanwhile. A missing one is named.
// A plain file beside chunks with other contents is bad input, since either could be the one that is meant.
void with_parts(const Path& path, const std::function<void(const std::vector<FilePart>&)>& use);

// Each part, mapped by itself.
std::vector<SharedBytes> map_parts(const Path& path);

// What a build depends on: the manifest and every chunk, the plain file, or both.
std::vector<Path> files_holding(const Path& path);

}  // namespace camber
