#include <cmath>
#include <list>

#include "artifact/chunk_writer.h"
#include "base/os/process.h"
#include "cli/commands.h"
#include "cli/console.h"
#include "cli/full/interrupts.h"
#include "cli/full/recording.h"
#include "cli/full/step_timer.h"
#include "openpilot/overlay/heads.h"
#include "openpilot/overlay/overlay.h"
#include "openpilot/step/driving.h"
#include "tools/compile/compile_files.h"
#include "tools/demo/render.h"
#include "tools/demo/toy_model.h"

namespace camber::cli {
namespace {

constexpr ImageSize kFrameSize = {1344, 760};
constexpr uint64_t kFirstTrainingSeed = uint64_t{1} << 32;  // beyond every --seed

// How far the two lines of the car's lane are from where they were drawn, at some distances ahead.
class LaneError {
 public:
  void add(const demo::Road& road, const openpilot::Result& result) {
    const std::span<const float> lines = result.get("lane_lines");
    for (const int line : {1, 2}) {
      for (size_t i = 0; i < kPoints.size(); ++i) {
        const double truth = road.middle_at(distance_of_point(kPoints[i])) + road.beside_middle(line);
        totals_[i] += std::abs(lines[2 * (line * kLinePoints + kPoints[i])] - truth);
      }
      ++count_;
    }
  }

  std::string summary() const {
    std::vector<std::string> parts;
    for (size_t i = 0; i < kPoints.size(); ++i) {
      parts.push_back(formatted("{:.2f} m at {:.0f} m", totals_[i] / count_, distance_of_point(kPoints[i])));
    }
    return "mean lane error against the rendered road: " + joined(parts);
  }

 private:
  static constexpr std::array<int, 4> kPoints = {8, 12, 16, 20};

  std::array<double, kPoints.size()> totals_ = {};
  double count_ = 0;
};

// Each sample is a 512x256 NV12 frame of the narrow view, then seven float64: see tools/train_demo.py.
void write_samples(int count, int seed) {
  demo::Renderer renderer(NV12Layout(kRoadViewSize), kNarrowView);
  ProgressBar progress(std::chrono::milliseconds(500));
  const auto write = [](std::span<const std::byte> bytes) {
    write_to_stdout({reinterpret_cast<const char*>(bytes.data()), bytes.size()});
  };
  for (int i = 0; i < count && !stdout_is_unread(); ++i) {
    const demo::Scene scene = demo::scene_of(kFirstTrainingSeed * (uint64_t{1} + seed) + i, i * 0.0371);
    const demo::Road& road = scene.road;
    const double lead = scene.lead_distance().value_or(0);
    const std::array truth = {road.offset,     road.heading, road.curvature,      road.curvature_rate,
                              road.lane_width, lead,         road.middle_at(lead)};
    write(std::as_bytes(renderer.render(scene)));
    write(std::as_bytes(std::span(truth)));
    progress.update("rendering", i + 1, count);
  }
}

class Demo final : public Command {
 public:
  std::vector<Option> options() override {
    return with_load_options(
        load_, {{"-o,--output", "DIR", &folder_, "Where to leave the model and the results (default camber-demo)"},
                {"--seed", "N", &seed_, "Which drive to render; the model was trained on none of them (default 0)"},
                {"--frames", "N", &frames_, "The length of the drive, at 20 frames a second (default 200)"},
                {"--samples", "N", &samples_, "Only write this many training samples to stdout"}});
  }

  ExitStatus run() override {
    if (seed_ < 0) reject("--seed is 0 or more, not {}", seed_);
    if (frames_ < 1) reject("--frames is at least 1, not {}", frames_);
    if (samples_.value_or(1) < 1) reject("--samples is at least 1, not {}", *samples_);
    if (samples_) {
      write_samples(*samples_, seed_);
    } else {
      const InterruptCleanup cleanup;
      make_folder();
      drive(compile_model());
    }
    return ExitStatus::Success;
  }

 private:
  void make_folder() const {
    std::error_code error;
    std::filesystem::create_directories(folder_, error);
    if (error) reject("cannot make the folder {}: {}; choose another with -o", quoted_path(folder_), error.message());
  }

  Path compile_model() const {
    const Path model = folder_ / "toy_driving.onnx";
    Path artifact = folder_ / "toy_driving.camber";
    write_plain(model, std::array{SharedBytes({}, demo::toy_model())});
    const auto start = std::chrono::steady_clock::now();
    {
      ProgressBar bar;
      CompileOptions options = {.note = note};
      options.model.openpilot = true;
      options.progress = [&](std::string_view stage, int done, int total) { bar.update(stage, done, total); };
      compile_files({model}, artifact, options);
    }
    print_line("compiled a toy model with openpilot's interface in {:.1f} s; it knows only these rendered roads",
               std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count());
    return artifact;
  }

  std::vector<Path> overlay_paths() const {
    if (find_program("ffmpeg")) return {folder_ / "overlay.png", folder_ / "overlay.mp4"};
    note("ffmpeg is not installed (apt install ffmpeg), so the overlay is only a picture");
    return {folder_ / "overlay.png"};
  }

  void drive(const Path& artifact) const {
    const NV12Layout layout = NV12Layout::comma(kFrameSize);
    const Intrinsics camera = *intrinsics_of(Lens::Narrow, kFrameSize);
    demo::Renderer renderer(layout, camera);
    openpilot::Driving driving(Session(artifact, load_), layout);
    const Path results = folder_ / "drive.npz";
    const std::unique_ptr<Recording> recording = start_recording(results);
    const std::vector<Path> pictures = overlay_paths();
    std::list<Overlay> overlays;
    for (const Path& path : pictures) {
      overlays.emplace_back(path, OverlayCamera{layout, {}, camera});
    }

    StepTimer timer;
    LaneError error;
    for (ProgressBar progress; timer.steps() < frames_; progress.update("driving", timer.steps(), frames_)) {
      const demo::Scene scene = demo::scene_of(seed_, static_cast<double>(timer.steps()) * openpilot::kStepSeconds);
      const Frame frame = renderer.render(scene);
      timer.run(timer.steps(), [&] { return driving.step({.road = frame, .speed = demo::kSpeed}); });
      error.add(scene.road, driving.result());
      recording->add(driving.result());
      for (Overlay& overlay : overlays) overlay.add(frame, {}, driving.result());
    }
    recording->commit();
    for (Overlay& overlay : overlays) overlay.commit();
    print_line("{}", timer.summary());
    print_line("{}", error.summary());
    print_line("wrote {} and {}", joined(pictures, ", ", [](const Path& path) { return printable(path.string()); }),
               printable(results.string()));
  }

  Path folder_ = "camber-demo";
  int seed_ = 0;
  int frames_ = 200;
  std::optional<int> samples_;
  LoadOptions load_;
};

}  // namespace

std::unique_ptr<Command> demo_command() { return std::make_unique<Demo>(); }

}  // namespace camber::cli
