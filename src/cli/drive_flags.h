// The flags that put recordings on their video, which `overlay` and `diff` share.
#pragma once

#include "cli/command.h"
#include "tools/diff/page.h"

namespace camber::cli {

struct DriveFlags {
  Path video;
  std::optional<double> focal;
  std::optional<std::string> calibration;
  std::optional<double> camera_height;

  bool describes_camera() const { return focal || calibration || camera_height; }

  std::vector<Option> added_to(std::vector<Option> options) {
    options.insert(options.end(),
                   {{"--focal", "F", &focal, "The video's focal length in pixels (default: the recording's)"},
                    {"--calib", "ROLL,PITCH,YAW", &calibration,
                     "How the camera is mounted, in radians (default: the recording's)"},
                    {"--camera-height", "M", &camera_height, "Above the road (default: the recording's, or 1.22)"}});
    return options;
  }
};

// For the page `output`. A build without the compiler reads no video, and says so.
std::vector<diff::Still> draw_stills(const DriveFlags& flags, const Path& a, const Path& b, bool by_row,
                                     const Path& output);

}  // namespace camber::cli
