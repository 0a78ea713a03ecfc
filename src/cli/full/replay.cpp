#include <algorithm>
#include <cmath>
#include <functional>

#include "cli/commands.h"
#include "cli/console.h"
#include "cli/full/interrupts.h"
#include "cli/full/picture_model.h"
#include "cli/full/recording.h"
#include "cli/full/replay_flags.h"
#include "cli/full/step_timer.h"
#include "openpilot/overlay/overlay.h"
#include "openpilot/route/player.h"

namespace camber::cli {
namespace {

using replay::Clip;
using replay::Footage;
using replay::Shot;

// Either may be absent.
struct Outputs {
  std::unique_ptr<Recording> recording;
  std::optional<Overlay> overlay;
};

// Calls `model.step` with what `argument(shot)` gives for every shot, and passes its result on.
template <class Model, class Argument>
void play(Footage& footage, size_t clips, std::optional<int> frame_limit, Model& model, Outputs& outputs,
          const Argument& argument) {
  const int64_t claimed = footage.format().claims.frames;
  const int64_t frames = frame_limit && (claimed == 0 || *frame_limit < claimed) ? *frame_limit : claimed;
  ProgressBar progress(std::chrono::milliseconds(500));
  StepTimer timer;
  while (const Shot* shot = footage.next()) {
    timer.run(shot->frame, [&] { return model.step(argument(*shot)); });
    if (outputs.recording) outputs.recording->add(model.result());
    if (outputs.overlay) outputs.overlay->add(shot->main, shot->conditions.calibration, model.result());
    if (clips == 1) {
      progress.update("replaying", shot->frame + 1, frames);
    } else {
      progress.update("replaying segments", static_cast<int64_t>(shot->clip), static_cast<int64_t>(clips));
    }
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
         {"VIDEO", "", &video_, "The road or cabin camera: an openpilot route, Y4M, or anything that ffmpeg reads",
          Use::Required},
         {"-o,--output", "OUT.npz|OUT.jsonl", &output_, "Where to write each step's result"},
         {"--overlay", "OUT.mp4|OUT.png", &overlay_,
          "Draw the path, lanes, edges and leads on VIDEO, or on its last frame"},
         {"--image", "FORMAT", &image_, "What any other model takes, such as rgb,std=255 or bgr,letterbox=top-left"},
         {"--focal", "F", &focal_, "VIDEO's focal length in pixels (known for comma's cameras)"},
         {"--calib", "ROLL,PITCH,YAW", &calibration_, "How the camera is mounted, in radians (default 0,0,0)"},
         {"--camera-height", "M", &camera_height_, "Above the road, for the overlay (default 1.22)"},
         {"--frame-data", "FILE", &frame_data_,
          "CSV or JSON Lines: each frame's id, calibration, speed, desire and delays"},
         {"--frames", "N", &frames_, "Stop after this many of VIDEO's frames"},
         {"--fps", "F", &rate_, "The frames a second of a video whose file states none, or a wrong number"},
         {"--wide", "VIDEO", &wide_, "The wide road camera (default: both warps read VIDEO)"},
         {"--wide-focal", "F", &wide_focal_, "The wide camera's focal length"},
         {"--desire", "DESIRE[@FRAME]", &desires_, "From this frame on, such as lane-change-left@40; may be repeated"},
         {"--right-hand-drive", "", &right_hand_drive_, "The driver sits on the right"},
         {"--speed", "M/S", &speed_, "The car's speed (default: the model's own estimate)"}});
  }

  ExitStatus run() override {
    if (frames_ && *frames_ < 1) reject("--frames is at least 1, not {}", *frames_);
    if (rate_ && !(*rate_ >= 0.1 && *rate_ <= 1000)) reject("--fps is from 0.1 to 1000, not {}", *rate_);
    if (speed_ && *speed_ < 0) reject("--speed is 0 or more, not {}", *speed_);
    if (!output_ && !overlay_) reject("replay needs -o, --overlay or both");
    if (camera_height_ && !(overlay_ && std::isfinite(*camera_height_) && *camera_height_ > 0)) {
      reject("--camera-height is a positive number of metres, and needs --overlay");
    }
    segments_ = replay::segments_of(video_);
    if (is_route() && wide_) reject("--wide is not for a route, whose wide camera is each segment's ecamera.hevc");
    const InterruptCleanup cleanup;

    Session session(artifact_, load_);
    const Pipeline pipeline = session.interface().pipeline;
    check_flags_for(pipeline);
    const std::vector<Clip> clips = clips_for(pipeline);
    Outputs outputs = {output_ ? start_recording(*output_) : nullptr};
    if (pipeline == Pipeline::None) {
      show_pictures(std::move(session), clips, outputs);
    } else {
      run_pipeline(std::move(session), clips, outputs);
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
    if (pipeline == Pipeline::None && (focal_ || calibration_ || rate_ || frame_data_))
      reject("--focal, --calib, --fps and --frame-data have no effect with --image");
    if (pipeline != Pipeline::Driving && (overlay_ || wide_ || !desires_.empty() || right_hand_drive_ || speed_)) {
      reject("--overlay, --wide, --desire, --right-hand-drive and --speed are for driving models, and {} is not one",
             name);
    }
  }

  std::vector<Clip> clips_for(Pipeline pipeline) const {
    std::vector<Clip> clips = is_route() ? replay::clips_in(segments_, pipeline) : std::vector{Clip{video_, wide_}};
    if (wide_focal_ && !clips[0].wide) {
      reject("--wide-focal needs --wide, or a route with ecamera.hevc; with one video, both warps use --focal");
    }
    std::vector<Path> inputs = {artifact_, frame_data_.value_or(artifact_)};
    for (const auto& [video, wide, data] : clips) {
      inputs.insert(inputs.end(), {video, wide.value_or(video), data.value_or(video)});
    }
    for (const std::optional<Path>& path : {output_, overlay_}) {
      if (path) check_output_path(*path, inputs);
    }
    return clips;
  }

  bool is_route() const { return !segments_.empty(); }

  replay::FootageOptions footage_options() const {
    const Calibration calibration = calibration_ ? parse_calibration(*calibration_) : Calibration();
    // A route's bare streams claim no length, only their colours.
    const bool ask_for_claims = !is_route() || overlay_ || image_;
    return {.conditions = {calibration, speed_, 0, right_hand_drive_},
            .data = frame_data_,
            .sampling = {image_ ? std::nullopt : std::optional(openpilot::kStepSeconds), rate_, frames_},
            .desires = parse_desires(desires_),
            .ask_for_claims = ask_for_claims};
  }

  void explain_frame_data(const replay::FootageFormat& format) const {
    if (const std::optional<std::string> text = note_on_columns(format)) note(*text);
    const auto overrides = [&](std::string_view quantity, bool has_flag, std::string_view flag) {
      if (has_flag && gives(format, quantity)) note(formatted("the frame data's {} overrides {}", quantity, flag));
    };
    for (const char* angle : {"roll", "pitch", "yaw"}) overrides(angle, calibration_.has_value(), "--calib");
    overrides("speed", speed_.has_value(), "--speed");
    overrides("desire", !desires_.empty(), "--desire");
    overrides("right_hand_drive", right_hand_drive_, "--right-hand-drive");
  }

  static bool gives(const replay::FootageFormat& format, std::string_view quantity) {
    return std::ranges::count(format.quantities, quantity) > 0;
  }

  void run_pipeline(Session session, const std::vector<Clip>& clips, Outputs& outputs) const {
    Footage footage(clips, footage_options());
    const replay::FootageFormat& format = footage.format();
    replay::Player player(std::move(session), {focal_, wide_focal_}, !is_route() || rate_);
    player.take(format);
    explain_frame_data(format);
    if (player.result().find("action") != nullptr && player.result().find("desired_acceleration") == nullptr) {
      note("no action is computed, since the unit of the 'action' head is unknown; compile with --set action=...");
    }
    if (overlay_) {
      outputs.overlay.emplace(*overlay_, OverlayCamera{format.layout, format.colors,
                                                       *intrinsics_of(Lens::Narrow, format.layout.size(), focal_),
                                                       camera_height_.value_or(kUsualCameraHeight)});
    }
    play(footage, clips.size(), frames_, player, outputs, std::identity());
  }

  void show_pictures(Session session, const std::vector<Clip>& clips, Outputs& outputs) const {
    const RgbFormat format = parse_image_format(*image_);
    Footage footage(clips, footage_options());
    if (!footage.format().claims.matrix) {
      fail(ErrorKind::Environment,
           "--image needs the ffprobe program, which comes with ffmpeg, to learn the video's colours");
    }
    const NV12Layout& layout = footage.format().layout;
    PictureModel model(std::move(session), layout, footage.format().colors, format);
    if (format.fit != Fit::Stretch) {
      const auto [left, top, size] = placement_of(layout.size(), model.format());
      note(formatted("the model sees each frame as {}x{} pixels, {} from the left and {} from the top", size.width,
                     size.height, left, top));
    }
    play(footage, clips.size(), frames_, model, outputs, [](const Shot& shot) { return shot.main; });
  }

  Path artifact_;
  Path video_;
  std::vector<Path> segments_;  // if that is a route
  std::optional<Path> frame_data_;
  std::optional<Path> output_;
  std::optional<Path> overlay_;
  std::optional<std::string> image_;
  std::optional<double> focal_;
  std::optional<std::string> calibration_;
  std::optional<double> camera_height_;
  std::optional<int> frames_;
  std::optional<double> rate_;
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
