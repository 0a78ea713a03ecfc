// Reading files whole, and writing them so that they appear whole or not at all.
#pragma once

#include <filesystem>
#include <span>
#include <string_view>

#include "base/bytes.h"

namespace camber {

using Path = std::filesystem::path;

// Maps a file read-only. A missing, unreadable or irregular file is bad input.
SharedBytes map_file(const Path& path);

// Writes beside `path` and renames on commit(). Until then, and after any failure, an earlier file stays as it was.
class AtomicFile {
 public:
  explicit AtomicFile(Path path);
  AtomicFile(const AtomicFile&) = delete;
  AtomicFile& operator=(const AtomicFile&) = delete;
  ~AtomicFile();

  void write(std::span<const std::byte> bytes);
  void write(std::string_view text) { write(bytes_of(text)); }
  void commit();

 private:
  Path path_;
  Path temporary_;
  int descriptor_ = -1;
};

void write_file(const Path& path, std::span<const std::byte> bytes);

// A fresh folder under the system's temporary one, removed with its contents on destruction.
class TemporaryFolder {
 public:
  TemporaryFolder();
  TemporaryFolder(const TemporaryFolder&) = delete;
  TemporaryFolder& operator=(const TemporaryFolder&) = delete;
  ~TemporaryFolder();

  const Path& path() const { return path_; }

 private:
  Path path_;
};

}  // namespace camber
