// openpilot's routes on disk: numbered folders of a minute each, named ROUTE--N or just N.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "artifact/plan.h"
#include "base/files.h"

namespace camber::replay {

// A stretch of a drive.
struct Clip {
  Path video;
  std::optional<Path> wide;
  std::optional<Path> data;  // for these frames alone
};

struct SegmentName {
  std::string route;  // empty if the name is only a number
  int64_t number = 0;
};

std::optional<SegmentName> segment_named(std::string_view folder);

// What a replay may read in a segment's folder. Only the first is required.
std::vector<std::string> segment_files(Pipeline pipeline);

Clip segment_in(const Path& folder, Pipeline pipeline);

// The segment folders, in order, of a folder that holds one route's or is itself one, or of the ROUTE in ROUTE--N.
// Empty if `path` is a file, or nothing at all. A gap in the numbers is bad input.
std::vector<Path> segments_of(const Path& path);

// Segments that do not all have the same kinds of file are bad input.
std::vector<Clip> clips_in(std::span<const Path> segments, Pipeline pipeline);

}  // namespace camber::replay
