// How openpilot names the chunks of a file: FILE.chunk01of03 and so on, with the count in FILE.chunkmanifest.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/files.h"

namespace camber {

inline constexpr uint64_t kChunkSize = uint64_t{45} << 20;
inline constexpr std::string_view kManifestSuffix = ".chunkmanifest";

// `index` counts from zero, though names count from one.
std::string chunk_suffix(size_t index, size_t count);
Path chunk_path(const Path& path, size_t index, size_t count);
Path manifest_path(const Path& path);

// `path`, or the first name that its links lead through, if that has a manifest.
std::optional<Path> chunked_name(const Path& path);

// The files that are named as chunks of `path`, whatever their count, and whether or not there is a manifest.
std::vector<Path> chunks_beside(const Path& path);

}  // namespace camber
