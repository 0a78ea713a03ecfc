#include <algorithm>
#include <chrono>

#include "cli/commands.h"
#include "cli/console.h"
#include "cli/recording.h"
#include "cli/replay_flags.h"
#include "openpilot/driver_monitor.h"
#include "openpilot/driving.h"
#include "video/video.h"

namespace camber::cli {
namespace {

using Clock = std::chrono::steady_clock;
using Milliseconds = std::chrono::duration<double, std::milli>;

void require_focal(const Video& video, Lens lens, std::optional<double> focal, std::string_view flag) {
  const ImageSize size = video.layout().size();
  if (intrinsics_of(lens, size, focal)) return;
  reject("no known camera gives {}x{} frames like those of {}, so pass its focal length in pixels with {}", size.width,
         size.height, in_quotes(video.path().string()), flag);
}

// The road or cabin video, in step with the wide one if there is one.
struct Footage {
  struct Frames {
    Frame main;
    std::optional<Frame> wide;
  };

  std::optional<Frames> next(int64_t index) {
    const std::optional<Frame> main_frame = main.next();
    const std::optional<Frame> wide_frame = wide ? wide->next() : std::nullopt;
    if (wide && main_frame.has_value() != wide_frame.has_value()) {
      reject("{0} ends after {1} frames and the other video does not; --frames {1} replays those",
             in_quotes((main_frame ? *wide : main).path().string()), index);
    }
    if (!main_frame) return std::nullopt;
    return Frames{*main_frame, wide_frame};
  }

  Video main;
  std::optional<Video> wide;
};

// Calls `step(index, frames)` for every frame, and records `result` after each.
template <class Step>
void play(Footage& footage, const openpilot::Result& result, Recording& recording, const Step& step) {
  ProgressBar progress(std::chrono::milliseconds(500));
  Milliseconds total = {};
  Milliseconds slowest = {};
  int64_t index = 0;
  while (const std::optional<Footage::Frames> frames = footage.next(index)) {
    const Clock::time_point start = Clock::now();
    if (step(index, *frames) != StepStatus::Committed) {
      fail(ErrorKind::NonFinite, "the model gave NaN or infinity at frame {}", index);
    }
    const Milliseconds taken = Clock::now() - start;
    total += taken;
    slowest = std::max(slowest, taken);
    recording.add(result);
    progress.update("replaying", ++index, footage.main.expected_frames());
  }
  recording.commit();
  note(formatted("replayed {} frame{}; warp, model and parser took {:.2f} ms on average and {:.2f} ms at most", index,
                 index == 1 ? "" : "s", total.count() / static_cast<double>(index), slowest.count()));
}

class Replay final : public Command {
 public:
  std::vector<Option> options() override {
    return with_load_options(
        load_,
        {{"ARTIFACT", "", &artifact_, "A model compiled with --openpilot", Use::Required},
         {"VIDEO", "", &video_, "The road or cabin camera: Y4M, or anything that ffmpeg reads", Use::Required},
         {"-o,--output", "OUT.npz|OUT.jsonl", &output_, "Where to write each step's result", Use::Required},
         {"--focal", "F", &focal_, "VIDEO's focal length in pixels (known for comma's cameras)"},
         {"--calib", "ROLL,PITCH,YAW", &calibration_, "How the camera is mounted, in radians (default 0,0,0)"},
         {"--frames", "N", &frames_, "Stop after this many frames"},
         {"--wide", "VIDEO", &wide_, "The wide road camera (default: both warps read VIDEO)"},
         {"--wide-focal", "F", &wide_focal_, "The wide camera's focal length"},
         {"--desire", "DESIRE[@FRAME]", &desires_, "From this frame on, such as lane-change-left@40; may be repeated"},
         {"--right-hand-drive", "", &right_hand_drive_, "The driver sits on the right"},
         {"--speed", "M/S", &speed_, "The car's speed, which the computed action needs (default 0)"}});
  }

  ExitStatus run() override {
    if (frames_ && *frames_ < 1) reject("--frames is at least 1, not {}", *frames_);
    if (wide_focal_ && !wide_) reject("--wide-focal needs --wide; with one video, both warps use --focal");
    const Calibration calibration = parse_calibration(calibration_);
    check_output_path(output_, std::array{artifact_, video_, wide_.value_or(video_)});
    const std::unique_ptr<Recording> recording = start_recording(output_);

    Session session(artifact_, load_);
    switch (session.interface().pipeline) {
      case Pipeline::Driving: drive(std::move(session), calibration, *recording); break;
      case Pipeline::DriverMonitor: monitor(std::move(session), calibration, *recording); break;
      case Pipeline::None:
        reject("replay needs a model compiled with --openpilot, and {} was not", in_quotes(artifact_.string()));
    }
    return ExitStatus::Success;
  }

 private:
  void drive(Session session, const Calibration& calibration, Recording& recording) const {
    const DesireSchedule desires(desires_);
    Footage footage = {Video(video_, frames_)};
    require_focal(footage.main, Lens::Narrow, focal_, "--focal");
    openpilot::DrivingOptions options = {focal_, wide_focal_};
    if (wide_) {
      options.wide_layout = footage.wide.emplace(*wide_, frames_).layout();
      require_focal(*footage.wide, Lens::Wide, wide_focal_, "--wide-focal");
    }
    openpilot::Driving driving(std::move(session), footage.main.layout(), options);
    if (driving.result().find("action") != nullptr && driving.result().find("desired_acceleration") == nullptr) {
      note("no action is computed, since the unit of the 'action' head is unknown; compile with --set action=...");
    }
    play(footage, driving.result(), recording, [&](int64_t index, const Footage::Frames& frames) {
      return driving.step(
          {frames.main, frames.wide, calibration, desires.at(index), right_hand_drive_, speed_.value_or(0)});
    });
  }

  void monitor(Session session, const Calibration& calibration, Recording& recording) const {
    if (wide_ || !desires_.empty() || right_hand_drive_ || speed_) {
      reject("--wide, --desire, --right-hand-drive and --speed are for driving models, and {} monitors the driver",
             in_quotes(artifact_.string()));
    }
    Footage footage = {Video(video_, frames_)};
    require_focal(footage.main, Lens::Cabin, focal_, "--focal");
    openpilot::DriverMonitor monitor(std::move(session), footage.main.layout(), focal_);
    play(footage, monitor.result(), recording,
         [&](int64_t, const Footage::Frames& frames) { return monitor.step(frames.main, calibration); });
  }

  Path artifact_;
  Path video_;
  Path output_;
  std::optional<double> focal_;
  std::string calibration_ = "0,0,0";
  std::optional<int> frames_;
  std::optional<Path> wide_;
  std::optional<double> wide_focal_;
  std::vector<std::string> desires_;
  bool right_hand_drive_ = false;
  std::optional<double> speed_;
  LoadOptions load_;
};

}  // namespace

std::unique_ptr<Command> replay_command() { return std::make_unique<Replay>(); }

}  // namespace camber::cli
