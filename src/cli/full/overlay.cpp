#include "openpilot/overlay/overlay.h"

#include <algorithm>

#include "cli/commands.h"
#include "cli/console.h"
#include "cli/drive_flags.h"
#include "cli/full/interrupts.h"
#include "cli/full/replay_flags.h"
#include "cli/published_recording.h"
#include "io/video/png.h"
#include "openpilot/step/action.h"
#include "tools/overlay/stills.h"

namespace camber::cli {
namespace {

diff::DriveRequest request_for(const DriveFlags& flags, std::vector<Path> recordings, bool by_row, const Path& output) {
  return {.video = flags.video,
          .recordings = std::move(recordings),
          .by_row = by_row,
          .output = output,
          .focal = flags.focal,
          .calibration = flags.calibration ? std::optional(parse_calibration(*flags.calibration)) : std::nullopt,
          .camera_height = flags.camera_height,
          .note = note};
}

class DrawOverlay final : public Command {
 public:
  std::vector<Option> options() override {
    return flags_.added_to(
        {{"VIDEO", "", &flags_.video, "The video or the route that was replayed", Use::Required},
         {"RECORDING.npz", "", &recordings_,
          "One, for all its heads; or two, for both paths. One of two may be a route", Use::Required},
         {"-o,--output", "OUT.mp4|OUT.png", &output_, "Every step's frame, or the last one", Use::Required},
         {"--frames", "N", &steps_, "Stop after this many steps"},
         {"--by-row", "", &by_row_, "Pair two recordings' rows in order, whatever their frame ids"}});
  }

  ExitStatus run() override {
    if (recordings_.size() > 2) reject("an overlay takes one recording or two, not {}", recordings_.size());
    if (steps_ && *steps_ < 1) reject("--frames is at least 1, not {}", *steps_);
    const bool is_video = names_a_video(output_);
    const InterruptCleanup cleanup;
    const std::unique_ptr<PublishedRecording> car = replace_route();
    diff::RecordedDrive drive(request_for(flags_, recordings_, by_row_, output_));
    const int64_t steps = std::min<int64_t>(drive.frames().size(), steps_.value_or(INT32_MAX));
    if (!is_video) {
      write_png(output_, drive.size(), drive.draw(steps - 1).pixels());
      return ExitStatus::Success;
    }
    ProgressBar progress(std::chrono::milliseconds(500));
    Mp4Writer video(output_, drive.size(), 1 / openpilot::kStepSeconds);
    for (int64_t step = 0; step < steps; ++step) {
      video.add(drive.draw(step).pixels());
      progress.update("drawing", step + 1, steps);
    }
    video.commit();
    return ExitStatus::Success;
  }

 private:
  // With a recording of what the car published, which lasts as long as the result.
  std::unique_ptr<PublishedRecording> replace_route() {
    if (recordings_.size() < 2) return nullptr;
    for (const size_t side : {0, 1}) {
      std::unique_ptr<PublishedRecording> car = record_published(recordings_[side], recordings_[1 - side]);
      if (!car) continue;
      recordings_[side] = car->path;
      return car;
    }
    return nullptr;
  }

  DriveFlags flags_;
  std::vector<Path> recordings_;
  Path output_;
  std::optional<int> steps_;
  bool by_row_ = false;
};

}  // namespace

std::unique_ptr<Command> overlay_command() { return std::make_unique<DrawOverlay>(); }

std::vector<diff::Still> draw_stills(const DriveFlags& flags, const Path& a, const Path& b, bool by_row,
                                     const Path& output) {
  const InterruptCleanup cleanup;
  diff::RecordedDrive drive(request_for(flags, {a, b}, by_row, output));
  ProgressBar progress(std::chrono::seconds(1));
  return stills_of(drive, [&](int64_t done, int64_t total) { progress.update("finding frames", done, total); });
}

}  // namespace camber::cli
