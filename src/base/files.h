// Reading files whole, and writing them so that they appear whole or not at all.
#pragma once

#include <filesystem>
#include <functional>
#include <span>
#include <string_view>

#include "base/bytes.h"
#include "base/format.h"
#include "base/os/descriptor.h"

namespace camber {

using Path = std::filesystem::path;

// A path as messages show it.
inline std::string quoted_path(const Path& path) { return in_quotes(path.string()); }

// Maps a file read-only. A missing, unreadable or irregular file is bad input.
SharedBytes map_file(const Path& path);

// Writes beside `path` and renames on commit(). Until then, and after any failure, an earlier file stays as it was.
// A symbolic link is followed. A device or a pipe cannot be replaced, so it is written as the bytes come.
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
  void open_draft();
  void name_draft(const std::function<bool(const Path& name)>& create);

  Path path_;
  Path replaced_;   // where the links of `path_` lead; empty when writing in place
  Path temporary_;  // the draft's name, while it has one
  Descriptor file_;
};

void write_file(const Path& path, std::span<const std::byte> bytes);

// Fails as writing `output` would, before long work is spent on it, and if it is one of `inputs` under any name.
void check_output_path(const Path& output, std::span<const Path> inputs = {});

// A fresh folder under the system's temporary one, removed with its contents on destruction.
class TemporaryFolder {
 public:
  TemporaryFolder();
  TemporaryFolder(const TemporaryFolder&) = delete;
  TemporaryFolder& operator=(const TemporaryFolder&) = delete;
  ~TemporaryFolder();

  const Path& path() const { return path_; }

  // For a process that is about to die without unwinding. Not for a signal handler.
  static void remove_all_now();

 private:
  Path path_;
};

}  // namespace camber
