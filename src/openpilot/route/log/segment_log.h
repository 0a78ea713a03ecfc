// A segment's log together with those on either side, since messages and frames do not change files at one moment.
#pragma once

#include <deque>
#include <memory>
#include <tuple>

#include "openpilot/route/conditions.h"
#include "openpilot/route/log/log.h"

namespace camber::replay {

// What the log says of each frame in one camera's file.
class CameraIndex {
 public:
  CameraIndex(std::vector<FrameIndex> indices, bool is_cut_off);

  int64_t first_place() const { return indices_.front().place; }
  int64_t last_place() const { return indices_.back().place; }
  bool lists(int64_t place) const { return nearest(place).place == place; }

  // A frame that is not listed is counted from one that is. Nothing past the end of a log that is cut off.
  std::optional<FrameIndex> at(int64_t place) const;

 private:
  const FrameIndex& nearest(int64_t place) const;

  std::vector<FrameIndex> indices_;  // in the order of their places, and not empty
  bool is_cut_off_;
};

class SegmentLog {
 public:
  // In order. The first and the last may be null.
  explicit SegmentLog(const std::array<std::shared_ptr<const Log>, 3>& logs);

  const Log& own() const { return *own_; }
  std::optional<CameraIndex> index_of(RouteCamera camera) const;

  // Brings `known` up to the moment at which modeld took this frame. What no message has given yet comes from the
  // first that does.
  void advance(KnownConditions& known, const FrameIndex& frame) const;

 private:
  std::shared_ptr<const Log> own_;
  std::vector<std::shared_ptr<const Log>> logs_;
  std::vector<ModelStep> steps_;  // of them all
};

// Keeps the last few logs, so that each is read once as a route goes by.
class Logbook {
 public:
  // For a clip that has a log. A fault in another segment's log is left for that segment to report.
  SegmentLog open(const Clip& clip);

 private:
  using Identity = std::tuple<uint64_t, uint64_t, int64_t, int64_t, int64_t>;

  std::shared_ptr<const Log> read(const Path& path);
  std::shared_ptr<const Log> read_neighbour(const std::optional<Path>& path);

  std::deque<std::pair<Identity, std::shared_ptr<const Log>>> recent_;
};

}  // namespace camber::replay
