#include <cmath>

#include "cli/commands.h"
#include "cli/console.h"
#include "cli/full/interrupts.h"
#include "cli/full/picture_model.h"
#include "cli/full/recording.h"
#include "cli/full/replay_flags.h"
#include "cli/full/step_timer.h"
#include "openpilot/driver_monitor.h"
#include "openpilot/driving.h"
#include "overlay/overlay.h"
#include "video/video.h"

namespace camber::cli {
namespace {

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

// Either may be absent.
struct Outputs {
  std::unique_ptr<Recording> recording;
  std::optional<Overlay> overlay;
};

// Calls `step(index, frames)` for every frame, and passes `result` on after each.
template <class Step>
void play(Footage& footage, const openpilot::Result& result, Outputs& outputs, const Step& step) {
  ProgressBar progress(std::chrono::milliseconds(500));
  StepTimer timer;
  while (const std::optional<Footage::Frames> frames = footage.next(timer.steps())) {
    timer.run([&] { return step(timer.steps(), *frames); });
    if (outputs.recording) outputs.recording->add(result);
    if (outputs.overlay) outputs.overlay->add(frames->main, result);
    progress.update("replaying", timer.steps(), footage.main.expected_frames());
  }
  if (outputs.overlay) outputs.overlay->commit();
  if (outputs.recording) outputs.recording->commit();
  note(timer.summary());
}

class Replay final : public Command {
 public:
  std::vector<Option> options() override {
    return with_load_options(
        load_,
        {{"ARTIFACT", "", &artifact_, "A model compiled with --openpilot, or any other with --image", Use::Required},
         {"VIDEO", "", &video_, "The road or cabin camera: Y4M, or anything that ffmpeg reads", Use::Required},
         {"-o,--output", "OUT.npz|OUT.jsonl", &output_, "Where to write each step's result"},
         {"--overlay", "OUT.mp4|OUT.png", &overlay_,
          "Draw the path, lanes, edges and leads on VIDEO, or on its last frame"},
         {"--image", "FORMAT", &image_, "What any other model takes, such as rgb,std=255 or bgr,letterbox=top-left"},
         {"--focal", "F", &focal_, "VIDEO's focal length in pixels (known for comma's cameras)"},
         {"--calib", "ROLL,PITCH,YAW", &calibration_, "How the camera is mounted, in radians (default 0,0,0)"},
         {"--camera-height", "M", &camera_height_, "Above the road, for the overlay (default 1.22)"},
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
    if (!output_ && !overlay_) reject("replay needs -o, --overlay or both");
    if (camera_height_ && !(overlay_ && std::isfinite(*camera_height_) && *camera_height_ > 0)) {
      reject("--camera-height is a positive number of metres, and needs --overlay");
    }
    for (const std::optional<Path>& path : {output_, overlay_}) {
      if (path) check_output_path(*path, std::array{artifact_, video_, wide_.value_or(video_)});
    }
    const InterruptCleanup cleanup;
    Outputs outputs = {output_ ? start_recording(*output_) : nullptr};

    Session session(artifact_, load_);
    check_flags_for(session.interface().pipeline);
    switch (session.interface().pipeline) {
      case Pipeline::Driving: drive(std::move(session), outputs); break;
      case Pipeline::DriverMonitor: monitor(std::move(session), outputs); break;
      case Pipeline::None: show_pictures(std::move(session), outputs); break;
    }
    return ExitStatus::Success;
  }

 private:
  void check_flags_for(Pipeline pipeline) const {
    const std::string name = in_quotes(artifact_.string());
    if (pipeline == Pipeline::None && !image_) {
      reject("{} was compiled without --openpilot, so say what picture it takes, such as --image rgb,std=255", name);
    }
    if (pipeline != Pipeline::None && image_)
      reject("--image is not for a model compiled with --openpilot, as {} was", name);
    if (pipeline == Pipeline::None && (focal_ || calibration_))
      reject("--focal and --calib have no effect with --image");
    if (pipeline != Pipeline::Driving && (overlay_ || wide_ || !desires_.empty() || right_hand_drive_ || speed_)) {
      reject("--overlay, --wide, --desire, --right-hand-drive and --speed are for driving models, and {} is not one",
             name);
    }
  }

  Calibration mounting() const { return calibration_ ? parse_calibration(*calibration_) : Calibration(); }

  void drive(Session session, Outputs& outputs) const {
    const Calibration calibration = mounting();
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
    if (overlay_) {
      const Video& video = footage.main;
      const Projection projection(*intrinsics_of(Lens::Narrow, video.layout().size(), focal_), calibration);
      const double rate = video.frames_per_second().value_or(1 / openpilot::kStepSeconds);
      outputs.overlay.emplace(*overlay_, OverlayCamera{video.layout(), video.colors(), rate, projection,
                                                       camera_height_.value_or(kUsualCameraHeight)});
    }
    play(footage, driving.result(), outputs, [&](int64_t index, const Footage::Frames& frames) {
      return driving.step(
          {frames.main, frames.wide, calibration, desires.at(index), right_hand_drive_, speed_.value_or(0)});
    });
  }

  void monitor(Session session, Outputs& outputs) const {
    const Calibration calibration = mounting();
    Footage footage = {Video(video_, frames_)};
    require_focal(footage.main, Lens::Cabin, focal_, "--focal");
    openpilot::DriverMonitor monitor(std::move(session), footage.main.layout(), focal_);
    play(footage, monitor.result(), outputs,
         [&](int64_t, const Footage::Frames& frames) { return monitor.step(frames.main, calibration); });
  }

  void show_pictures(Session session, Outputs& outputs) const {
    const RgbFormat format = parse_image_format(*image_);
    Footage footage = {Video(video_, frames_)};
    PictureModel model(std::move(session), footage.main.layout(), footage.main.colors(), format);
    if (format.fit != Fit::Stretch) {
      const auto [left, top, size] = placement_of(footage.main.layout().size(), model.format());
      note(formatted("the model sees each frame as {}x{} pixels, {} from the left and {} from the top", size.width,
                     size.height, left, top));
    }
    play(footage, model.result(), outputs,
         [&](int64_t, const Footage::Frames& frames) { return model.step(frames.main); });
  }

  Path artifact_;
  Path video_;
  std::optional<Path> output_;
  std::optional<Path> overlay_;
  std::optional<std::string> image_;
  std::optional<double> focal_;
  std::optional<std::string> calibration_;
  std::optional<double> camera_height_;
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
