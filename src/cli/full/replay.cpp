#include <algorithm>
#include <cmath>
#include <functional>

#include "cli/commands.h"
#include "cli/console.h"
#include "cli/full/interrupts.h"
#include "cli/full/model_facts.h"
#include "cli/full/picture_model.h"
#include "cli/full/recording.h"
#include "cli/full/replay_flags.h"
#include "cli/full/step_timer.h"
#include "cli/runnable.h"
#include "openpilot/overlay/overlay.h"
#include "openpilot/route/calibration.h"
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
  diff::Provenance provenance;
};

// Calls `model.step` with what `argument(shot)` gives for every shot, and passes its result on.
template <class Model, class Argument>
void play(Footage& footage, size_t clips, std::optional<int> frame_limit, Model& model, Outputs& outputs,
          const Argument& argument) {
  const int64_t claimed = footage.format().claims.frames;
  const int64_t frames = frame_limit && (claimed == 0 || *frame_limit < claimed) ? *frame_limit : claimed;
  ProgressBar progress(std::chrono::milliseconds(500));
  StepTimer timer;
  std::optional<diff::Viewpoint>& viewpoint = outputs.provenance.viewpoint;
  for (int64_t row = 0; const Shot* shot = footage.next(); ++row) {
    timer.run(shot->frame, [&] { return model.step(argument(*shot)); });
    if (outputs.recording) outputs.recording->add(model.result());
    if (viewpoint) viewpoint->calibration.add(row, shot->conditions.calibration);
    if (outputs.overlay) outputs.overlay->add(shot->main, shot->conditions.calibration, model.result());
    if (clips == 1) {
      progress.update("replaying", shot->frame + 1, frames);
    } else {
      progress.update("replaying segments", static_cast<int64_t>(shot->clip), static_cast<int64_t>(clips));
    }
  }
  if (outputs.overlay) outputs.overlay->commit();
  if (outputs.recording) {
    outputs.recording->describe(outputs.provenance);
    outputs.recording->commit();
  }
  std::ranges::for_each(footage.take_notes(), note);
  note(timer.summary());
}

class Replay final : public Command {
 public:
  std::vector<Option> options() override {
    return with_load_options(
        load_,
        {{"ARTIFACT", "", &artifact_, "A model compiled with --openpilot, or any other with --image; or its ONNX file",
          Use::Required},
         {"VIDEO", "", &video_, "The road or cabin camera: an openpilot route, Y4M, or anything that ffmpeg reads",
          Use::Required},
         {"-o,--output", "OUT.npz|OUT.jsonl", &output_, "Where to write each step's result"},
         {"--overlay", "OUT.mp4|OUT.png", &overlay_,
          "Draw the path, lanes, edges and leads on VIDEO, or on its last frame"},
         {"--image", "FORMAT", &image_,
          "What any other model takes: rgb or bgr, then after commas any of letterbox[=center|top-left], crop, "
          "fill=0..255, "
          "mean=M[:M:M] and std=S[:S:S]"},
         {"--focal", "F", &focal_, "VIDEO's focal length in pixels (known for comma's cameras)"},
         {"--calib", "ROLL,PITCH,YAW", &calibration_,
          "How the camera is mounted, in radians, or auto to estimate it (default: the log's, or 0,0,0)"},
         {"--camera-height", "M", &camera_height_, "Above the road, for the overlay (default: the log's, or 1.22)"},
         {"--frame-data", "FILE", &frame_data_,
          "CSV or JSON Lines: each frame's id, calibration, speed, desire and delays"},
         {"--no-log", "", &ignores_logs_, "Leave a route's rlog and qlog unread"},
         {"--frames", "N", &frames_, "Stop after this many of VIDEO's frames"},
         {"--fps", "F", &rate_, "The frames a second of a video whose file states none, or a wrong number"},
         {"--wide", "VIDEO", &wide_, "The wide road camera (default: both warps read VIDEO)"},
         {"--wide-focal", "F", &wide_focal_, "The wide camera's focal length"},
         {"--desire", "DESIRE[@FRAME]", &desires_,
          "From this frame on: none, turn-left, turn-right, lane-change-left, lane-change-right, keep-left, keep-right "
          "or "
          "0 to 7; repeatable"},
         {"--right-hand-drive", "", &right_hand_drive_, "The driver sits on the right"},
         {"--speed", "M/S", &speed_, "The car's speed (default: the log's, or the model's own estimate)"}});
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
    const Runnable model = runnable(artifact_, load_, {.openpilot = !image_});
    const InterruptCleanup cleanup;

    Session session(model.artifact, load_);
    const Pipeline pipeline = session.interface().pipeline;
    check_flags_for(pipeline);
    const std::vector<Clip> clips = clips_for(pipeline);
    Outputs outputs = {output_ ? start_recording(*output_) : nullptr};
    if (output_) outputs.provenance = provenance_of(artifact_, session);
    add_flags_to(outputs.provenance);
    if (pipeline == Pipeline::None) {
      show_pictures(std::move(session), clips, outputs);
    } else {
      run_pipeline(std::move(session), clips, outputs);
    }
    return ExitStatus::Success;
  }

 private:
  void check_flags_for(Pipeline pipeline) const {
    const std::string name = quoted_path(artifact_);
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
    const auto [clips, notes] =
        is_route() ? replay::route_of(segments_, pipeline, !ignores_logs_) : replay::Route{{Clip{video_, wide_}}};
    if (wide_focal_ && !clips[0].wide && !is_route()) {
      reject("--wide-focal needs --wide, or a route with ecamera.hevc; with one video, both warps use --focal");
    }
    std::vector<Path> inputs = {artifact_, frame_data_.value_or(artifact_)};
    for (const Clip& clip : clips) std::ranges::copy(clip.files(), std::back_inserter(inputs));
    for (const std::optional<Path>& path : {output_, overlay_}) {
      if (path) check_output_path(*path, inputs);
    }
    std::ranges::for_each(notes, note);
    if (wide_focal_ && !clips[0].wide && clips[0].camera != replay::RouteCamera::Wide) {
      note("--wide-focal has no effect, since the route has no ecamera.hevc");
    }
    return clips;
  }

  // Those that change the results.
  void add_flags_to(diff::Provenance& provenance) const {
    const auto add = [&](const char* flag, const auto& value) {
      if (value) provenance.facts.emplace_back(flag, formatted("{}", *value));
    };
    const auto name_of = [](const std::optional<Path>& path) {
      return path ? std::optional((path->has_filename() ? *path : path->parent_path()).filename().string())
                  : std::nullopt;
    };
    const auto text_if = [](bool is_given, const std::string& text) {
      return is_given ? std::optional(text) : std::nullopt;
    };
    add("Video", name_of(video_));
    add("--wide", name_of(wide_));
    add("--frame-data", name_of(frame_data_));
    add("--no-log", text_if(ignores_logs_, "yes"));
    add("--image", image_);
    add("--focal", focal_);
    add("--wide-focal", wide_focal_);
    add("--calib", calibration_);
    add("--fps", rate_);
    add("--speed", speed_);
    add("--desire", text_if(!desires_.empty(), joined(desires_)));
    add("--right-hand-drive", text_if(right_hand_drive_, "yes"));
  }

  bool is_route() const { return !segments_.empty(); }
  bool estimates_angles() const { return calibration_ == "auto"; }

  Calibration estimate_angles(replay::Player& player, const std::vector<Clip>& clips) const {
    for (const Path& video : clips[0].files()) {
      std::error_code ignored;
      if (!std::filesystem::is_other(video, ignored)) continue;
      reject("--calib auto reads the video more than once, so {} must be a regular file", quoted_path(video));
    }
    const replay::CalibrationEstimate estimate = [&] {
      ProgressBar bar(std::chrono::milliseconds(500));
      const auto show = [&](int64_t done, int64_t total) { bar.update("calibrating", done, total); };
      return replay::estimate_calibration(player, clips, footage_options(), show);
    }();
    const auto [roll, pitch, yaw] = estimate.angles;
    note(formatted("estimated --calib {:.5f},{:.5f},{:.5f} from {} steps of fast, straight driving{}", roll, pitch, yaw,
                   estimate.steps, estimate.is_rough ? ", which is fewer than openpilot waits for" : ""));
    return estimate.angles;
  }

  replay::FootageOptions footage_options() const {
    const bool has_angles = calibration_ && !estimates_angles();
    // A route's bare streams claim no length, only their colours.
    const bool ask_for_claims = !is_route() || overlay_ || image_;
    return {.given = {.calibration = has_angles ? std::optional(parse_calibration(*calibration_)) : std::nullopt,
                      .speed = speed_,
                      .right_hand_drive = right_hand_drive_ ? std::optional(true) : std::nullopt},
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
    replay::Player player(std::move(session), {focal_, wide_focal_}, !is_route() || rate_);
    replay::FootageOptions options = footage_options();
    if (estimates_angles()) options.given.calibration = estimate_angles(player, clips);
    Footage footage(clips, options);
    const replay::FootageFormat& format = footage.format();
    player.take(format);
    if (const std::optional<std::string> text = note_on_camera(format, {focal_, wide_focal_})) note(*text);
    explain_frame_data(format);
    if (player.result().find("action") != nullptr && player.result().find("desired_acceleration") == nullptr) {
      note("no action is computed, since the unit of the 'action' head is unknown; compile with --set action=...");
    }
    const double height = camera_height_.value_or(format.camera_height.value_or(kUsualCameraHeight));
    if (player.pipeline() == Pipeline::Driving) {
      outputs.provenance.viewpoint = {format.layout.size(), player.intrinsics(), height, format.has_log,
                                      format.has_logged_ids && !gives(format, "frame_id")};
    }
    if (overlay_) {
      outputs.overlay.emplace(*overlay_, OverlayCamera{format.layout, format.colors, player.intrinsics(), height});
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
  bool ignores_logs_ = false;
  std::optional<double> speed_;
  LoadOptions load_;
};

}  // namespace

std::unique_ptr<Command> replay_command() { return std::make_unique<Replay>(); }

}  // namespace camber::cli
