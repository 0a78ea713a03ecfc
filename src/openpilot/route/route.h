// openpilot's routes on disk: numbered segments of a minute each. A segment is a folder named ROUTE--N or just N, or in
// a download, the files whose names start with ROUTE--N--.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "artifact/plan.h"
#include "base/files.h"

namespace camber::replay {

// The preview is qcamera.ts, a small copy of the road camera's video.
enum class RouteCamera : uint8_t { Road, Wide, Preview, Cabin };
inline constexpr size_t kCameraCount = 4;

// A stretch of a drive.
struct Clip {
  Path video;
  std::optional<Path> wide;
  std::optional<Path> data;           // for these frames alone
  std::optional<RouteCamera> camera;  // that took `video`, if this is a route's segment
  std::optional<Path> log;
  std::optional<Path> log_before;  // of the segments on either side
  std::optional<Path> log_after;
  bool follows_gap = false;

  std::vector<Path> files() const;
};

struct SegmentName {
  std::string route;  // empty if the name is only a number
  int64_t number = 0;
};

std::optional<SegmentName> segment_named(std::string_view folder);

// What a replay may read of a segment. The videos come first, and of each kind of file the best.
std::vector<std::string> segment_files(Pipeline pipeline);

// The segments, in order, of a folder that holds one route's or is itself one, or of the ROUTE in ROUTE--N. Each is a
// folder, or what the names of its files start with. Empty if `path` is a file, or nothing at all.
std::vector<Path> segments_of(const Path& path);

// The rlog, or failing that the qlog.
std::optional<Path> log_of(const Path& segment);

struct Route {
  std::vector<Clip> clips;         // never empty
  std::vector<std::string> notes;  // on what is left out
};

// Leaves out each segment that lacks a camera or a log that others have, since it would give other results and no
// error. Frame data that only some have is bad input, as is a route with no video.
Route route_of(std::span<const Path> segments, Pipeline pipeline, bool with_logs = true);

}  // namespace camber::replay
