// Clips one after another, as each step's frames with their conditions. A thread decodes ahead of the caller.
#pragma once

#include <map>
#include <memory>

#include "camera/rgb.h"
#include "openpilot/route/conditions.h"
#include "openpilot/route/route.h"
#include "openpilot/route/sampler.h"

namespace camber::replay {

struct FootageOptions {
  KnownConditions given;     // these override the logs
  std::optional<Path> data;  // for all the clips, in place of their own
  Sampling sampling = {openpilot::kStepSeconds};
  std::map<int64_t, int64_t> desires;  // each from that frame on, unless the data gives them
  bool ask_for_claims = false;         // this costs a run of ffprobe
};

// What is known once the first clip is open. The others must agree with it.
struct FootageFormat {
  Path video;
  NV12Layout layout;
  std::optional<Path> wide;
  std::optional<NV12Layout> wide_layout;
  VideoClaims claims;  // of `video`
  ColorSpace colors;
  std::vector<std::string_view> quantities;  // that the frame data gives
  std::vector<std::string> ignored_columns;
  std::optional<RouteCamera> camera;  // that took `video`, in a route
  bool has_log = false;
  bool has_logged_ids = false;
  std::optional<ImageSize> road_size;   // of the road camera's own frames, if the log says
  std::optional<double> camera_height;  // likewise
};

struct Shot {
  Frame main;
  std::optional<Frame> wide;
  Conditions conditions;
  size_t clip = 0;
  int64_t frame = 0;        // of the main video, counted from the start of the footage
  int64_t passed_over = 0;  // how many frames so far no step takes, because the video is faster than the model
  bool follows_gap = false;
};

class Footage {
 public:
  // Checks all the frame data, so that no replay ends on a slip in its last row.
  Footage(std::vector<Clip> clips, const FootageOptions& options);
  Footage(const Footage&) = delete;
  Footage& operator=(const Footage&) = delete;
  ~Footage();

  const FootageFormat& format() const;

  // Valid until the next call, and null at the end. A fault is thrown in its turn, after every frame before it.
  const Shot* next();

  // After the end: what was left out or assumed, for the user.
  std::vector<std::string> take_notes();

  // After the end, goes on with another segment as if it had been among the first. Its format may differ.
  void go_on(Clip clip);

 private:
  struct Parts;
  std::unique_ptr<Parts> parts_;
};

// For the user, if the frame data has columns that mean nothing here.
std::optional<std::string> note_on_columns(const FootageFormat& format);

}  // namespace camber::replay
