// What systems do differently with files. Where one of these gives false or no descriptor, errno says why.
#pragma once

#include <sys/stat.h>

#include <cstdint>
#include <filesystem>
#include <string_view>

#include "base/os/descriptor.h"

namespace camber {

// A file for writing that has no name until it is given one. None where the system or the file system cannot do that.
Descriptor open_unnamed_file(const std::filesystem::path& folder);
[[nodiscard]] bool give_name(const Descriptor& unnamed, const std::filesystem::path& name);

// An empty file for a little data, which ends with its last descriptor. `purpose` may show in lists of open files.
Descriptor anonymous_file(const char* purpose);

// A regular file's contents for reading, from their start, and with a position of their own. Where the system cannot
// open that file again, they are a copy.
Descriptor reopened(const Descriptor& file);

// Appends the first `length` bytes of `from`, whose position stays where it is.
[[nodiscard]] bool copy_start(const Descriptor& from, uint64_t length, const Descriptor& to);

// Returns once the file would survive a power cut.
bool sync_to_disk(const Descriptor& file);

// Whether its entries stand for this process's descriptors.
bool is_descriptor_folder(const std::filesystem::path& folder);

timespec modification_time(const struct stat& status);

}  // namespace camber
