// What the tank needs of the file system beyond base/files.h: streaming, locks, and changes that survive a power cut.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "base/files.h"

namespace camber::tank {

using ByteSink = std::function<void(std::span<const std::byte> block)>;

// Gives none, with errno set, for anything else.
Descriptor open_regular_file(const Path& path);
uint64_t size_of(const Descriptor& file);

// Passes on the bytes from `start` to `stop` in small blocks. Returns false unless all of them could be read.
[[nodiscard]] bool read_range(const Descriptor& file, uint64_t start, uint64_t stop, const ByteSink& sink);

std::optional<std::string> read_small_file(const Path& path);

// In order of name. A missing folder is empty.
std::vector<Path> children_of(const Path& folder);

// These three are on the disk by the time they return.
void make_folders(const Path& folder);
void move_file(const Path& from, const Path& to);
void remove_tree(const Path& path);

// As write_file, but at no moment can another user read it.
void write_private_file(const Path& path, std::string_view text);

[[noreturn]] void fail_to_write(const Path& path, int code = errno);

// Relative, printable, and with no part that is empty, "." or "..": it cannot lead out of a folder.
bool is_safe_name(std::string_view name);

// A lock between processes. The kernel releases it however its holder ends.
class FileLock {
 public:
  enum class Mode : uint8_t { Shared, Exclusive };

  // `path` is a folder, or a file that is made if need be. Calls `before_waiting` if another process is in the way.
  FileLock(const Path& path, Mode mode, const std::function<void()>& before_waiting);
  FileLock(const FileLock&) = delete;
  FileLock& operator=(const FileLock&) = delete;
  ~FileLock();

 private:
  Descriptor file_;
};

}  // namespace camber::tank
