#include "openpilot/route/footage.h"

#include <algorithm>
#include <future>

#include "base/os/cores.h"
#include "openpilot/route/pairing.h"
#include "openpilot/route/read_ahead.h"
#include "openpilot/route/script.h"

namespace camber::replay {
namespace {

// Enough to ride out a key frame, which takes several times as long to decode.
constexpr size_t kShotsAhead = 4;
constexpr unsigned kMostDecoderThreads = 8;

std::string frames(int64_t count) { return formatted("{} frame{}", count, count == 1 ? "" : "s"); }

struct Slot {
  Shot shot;
  Picture main;
  Picture wide;
};

struct OpenClip {
  std::unique_ptr<Video> main;
  std::unique_ptr<Video> wide;
  std::optional<SegmentLog> log;
  std::optional<CameraIndex> main_index;
  std::optional<CameraIndex> wide_index;
};

OpenClip open_clip(const Clip& clip, bool may_stop_early, Logbook& logbook) {
  // Threads beyond a video's share of the cores only evict each other's pictures from the caches.
  const Decoding decoding = {std::clamp(usable_cores() / (clip.wide ? 2 : 1), 1U, kMostDecoderThreads), may_stop_early,
                             clip.camera.has_value()};
  const auto start = [&](const Path& path) {
    return std::async(std::launch::async, [=] { return std::make_unique<Video>(path, decoding); });
  };
  auto main = start(clip.video);
  auto wide = clip.wide ? start(*clip.wide) : decltype(main)();
  OpenClip open;
  if (clip.log) {
    open.log = logbook.open(clip);
    open.main_index = open.log->index_of(clip.camera.value());
    open.wide_index = open.main_index && clip.wide ? open.log->index_of(RouteCamera::Wide) : std::nullopt;
  }
  open.main = main.get();
  if (clip.wide) open.wide = wide.get();
  return open;
}

void require_size(const Video& video, const Path& first, const NV12Layout& layout) {
  const ImageSize size = video.layout().size();
  if (size == layout.size()) return;
  reject("{} has {}x{} frames, but {} has {}x{}", quoted_path(video.path()), size.width, size.height,
         quoted_path(first), layout.size().width, layout.size().height);
}

// A route's frames are its steps, whatever its files say.
Sampling sampling_for(const Clip& clip, Sampling sampling) {
  if (clip.camera && !sampling.rate) sampling.step_seconds.reset();
  return sampling;
}

// Does the reading, on one thread at a time.
class Reel {
 public:
  Reel(std::vector<Clip> clips, FootageOptions options)
      : options_(std::move(options)),
        sampling_(sampling_for(clips.at(0), options_.sampling)),
        script_(options_),
        main_(sampling_, [this](Picture& picture) { script_.annotate(picture); }),
        wide_({sampling_.step_seconds, sampling_.rate}, {}) {
    load(std::move(clips));
  }

  void load(std::vector<Clip> clips) {
    script_.check(clips);
    clips_ = std::move(clips);
    next_clip_ = 0;
    format_.reset();
    if (!start_next_clip()) reject_for_lack_of_frames();
  }

  const FootageFormat& format() const { return *format_; }
  std::vector<std::string> take_notes() { return std::exchange(notes_, {}); }

  bool read(Slot& slot) {
    while (!(format_->wide ? pairing_.advance(main_, wide_) : main_.peek() != nullptr)) {
      end_clip();
      if (main_.sampler().is_at_limit() || !start_next_clip()) return end_footage();
    }
    main_.take(slot.main);
    if (format_->wide) wide_.take(slot.wide);
    slot.shot = {.main = slot.main.pixels(),
                 .wide = format_->wide ? std::optional(slot.wide.pixels()) : std::nullopt,
                 .conditions = slot.main.conditions,
                 .clip = next_clip_ - 1,
                 .frame = slot.main.frame,
                 .passed_over = slot.main.passed_over,
                 .follows_gap = std::exchange(is_history_stale_, false)};
    has_given_a_shot_ = true;
    return true;
  }

 private:
  const Clip& clip() const { return clips_[next_clip_ - 1]; }
  bool is_last_clip() const { return next_clip_ == clips_.size(); }

  template <class... Args>
  void note(fmt::format_string<Args...> pattern, Args&&... arguments) {
    std::string text = formatted(pattern, std::forward<Args>(arguments)...);
    if (std::ranges::count(notes_, text) == 0) notes_.push_back(std::move(text));
  }

  [[noreturn]] void reject_for_lack_of_frames() const { reject("no frame can be played: {}", joined(notes_, "; ")); }

  // ffmpeg takes as long to start as to decode a dozen frames, so a clip opens during the one before.
  void start_opening() {
    opening_ = std::async(std::launch::async, open_clip, clips_[next_clip_], sampling_.frame_limit.has_value(),
                          std::ref(logbook_));
  }

  bool start_next_clip() {
    while (!is_last_clip()) {
      if (!opening_.valid()) start_opening();
      OpenClip open = opening_.get();
      ++next_clip_;
      if (!is_last_clip()) start_opening();
      if (is_playable(open)) {
        start_clip(std::move(open));
        return true;
      }
      is_in_gap_ = true;
    }
    return false;
  }

  bool is_playable(const OpenClip& open) {
    for (const Video* video : {open.main.get(), open.wide.get()}) {
      if (video == nullptr || video->has_frames()) continue;
      note("{} is cut off before its first whole picture, so its segment is left out", quoted_path(video->path()));
      return false;
    }
    if (!open.log || open.main_index) return true;
    if (!open.log->own().is_cut_off && !(format_ && format_->has_logged_ids)) return true;
    note("{} {} no frame of {}, so that is left out", quoted_path(*clip().log),
         open.log->own().is_cut_off ? "is cut off, and lists" : "lists", quoted_path(clip().video));
    return false;
  }

  void start_clip(OpenClip open) {
    if (format_ && !format_->has_logged_ids) open.main_index.reset();
    // With a rate of the user's, each camera goes by that.
    if (!open.main_index || sampling_.rate) open.wide_index.reset();
    if (open.log && !open.main_index) {
      note("the log lists none of the frames, so the video is taken to start with it");
    } else if (open.log && open.wide && !open.wide_index && !sampling_.rate) {
      note("the log lists none of the wide camera's frames, so they are paired in order");
    }
    if (open.log && clip().camera == RouteCamera::Road && !open.wide && open.log->index_of(RouteCamera::Wide)) {
      note("the car had a wide camera, but there is no ecamera.hevc, so both warps read the road camera");
    }
    if (open.main_index) check_order(*open.main_index);

    Clip placed = clip();
    placed.follows_gap |= std::exchange(is_in_gap_, false);
    if (placed.follows_gap) restart();
    script_.begin_clip(placed, std::move(open.log));
    if (format_) {
      require_size(*open.main, format_->video, format_->layout);
      if (open.wide) require_size(*open.wide, *format_->wide, *format_->wide_layout);
    } else {
      format_ = format_of(open);
    }
    main_.play(std::move(open.main), std::move(open.main_index), is_last_clip());
    if (open.wide) wide_.play(std::move(open.wide), std::move(open.wide_index), is_last_clip());
  }

  void check_order(const CameraIndex& index) {
    const int64_t start = index.at(index.first_place())->start;
    if (last_start_ && start <= *last_start_) {
      note("{} was not taken after the segment before, so the model's history starts again", quoted_path(clip().video));
      is_in_gap_ = true;
    }
    last_start_ = index.at(index.last_place())->start;
  }

  void restart() {
    main_.drop_held();
    wide_.drop_held();
    pairing_.reset();
    script_.restart();
    is_history_stale_ = true;
  }

  FootageFormat format_of(const OpenClip& open) const {
    const VideoClaims claims = options_.ask_for_claims ? open.main->claims() : VideoClaims();
    FootageFormat format = {.video = clip().video,
                            .layout = open.main->layout(),
                            .wide = clip().wide,
                            .wide_layout = open.wide ? std::optional(open.wide->layout()) : std::nullopt,
                            .claims = claims,
                            .colors = {claims.matrix.value_or(ColorMatrix::Bt601), open.main->is_full_range()},
                            .camera = clip().camera,
                            .has_log = clip().log.has_value(),
                            .has_logged_ids = open.main_index.has_value()};
    if (const FrameData* data = script_.data()) {
      format.quantities.assign(data->given().begin(), data->given().end());
      format.ignored_columns = data->ignored();
    }
    if (const SegmentLog* log = script_.log()) {
      format.road_size = log->own().road_size;
      if (!log->own().height.empty()) format.camera_height = log->own().height.back().value;
    }
    return format;
  }

  void end_clip() {
    Sampler& main = main_.sampler();
    if (format_->wide && (main_.peek() != nullptr || !main.is_at_limit())) {
      if (!clip().camera) require_equal_lengths();
      Pairing::finish(main_, wide_);
    }
    if (main.is_at_limit()) {
      main.stop();
      if (format_->wide) wide_.sampler().stop();
    }
    script_.end_clip(main, is_last_clip());

    if (const SegmentLog* log = script_.log()) {
      if (log->own().is_cut_off) note("{} is cut off", quoted_path(*clip().log));
      for (const std::string_view unknown : script_.unknowns()) note("the log gives no {}", unknown);
    }
    note_losses(main_);
    if (format_->wide) note_losses(wide_);
    if (const int64_t skewed = pairing_.take_skewed()) {
      note("{} has {} that the wide camera lacks; each is paired with its next, as modeld would",
           quoted_path(clip().video), frames(skewed));
    }
  }

  // Nothing says how two videos of the user's line up, but that they start and end together.
  void require_equal_lengths() {
    const bool main_goes_on = main_.peek() != nullptr;
    if (!main_goes_on && wide_.peek() == nullptr) return;
    const Video& shorter = (main_goes_on ? wide_ : main_).sampler().video();
    reject("{} ends after {} frames and the other video does not; --frames {} replays those",
           quoted_path(shorter.path()), shorter.frames_read(),
           main_goes_on ? main_.peek()->frame : main_.sampler().frames_read());
  }

  void note_losses(Track& track) {
    const Video& video = track.sampler().video();
    const std::string name = quoted_path(video.path());
    const auto [dropped, unplaced, unlisted, absent] = track.take_losses();
    if (video.frames_before_key() > 0) {
      note("{} begins between key frames, so its first {} cannot be decoded", name, frames(video.frames_before_key()));
    }
    if (video.is_cut_off()) note("{} is cut off, so its last picture is left out", name);
    if (absent > 0 && !main_.sampler().is_at_limit()) note("{} ends {} before its log does", name, frames(absent));
    if (unplaced > 0) note("{} has {} that the log does not reach, left out", name, frames(unplaced));
    if (unlisted > 0) note("{} has {} that the log does not list, taken to follow on evenly", name, frames(unlisted));
    if (dropped > 0) {
      note("{} has {} with no partner in the other camera, left out{}", name, frames(dropped),
           main_.is_indexed() && wide_.is_indexed() ? "" : "; with no log to go by, the rest are paired in order");
    }
    is_in_gap_ |= video.is_cut_off() || unplaced > 0;
  }

  // Pictures that wait for a partner stay, in case the footage goes on.
  bool end_footage() {
    if (format_->wide && !main_.sampler().is_at_limit()) {
      for (Track* track : {&main_, &wide_}) {
        if (track->held() == 0) continue;
        note("{} ends with {} that the other camera's file does not reach",
             quoted_path(track->sampler().video().path()), frames(track->held()));
      }
    }
    if (!has_given_a_shot_) reject_for_lack_of_frames();
    return false;
  }

  FootageOptions options_;
  Sampling sampling_;
  Script script_;
  Track main_;
  Track wide_;
  Pairing pairing_;
  Logbook logbook_;
  std::vector<Clip> clips_;
  size_t next_clip_ = 0;
  std::future<OpenClip> opening_;
  std::optional<FootageFormat> format_;
  std::optional<int64_t> last_start_;  // of the last frame that a log has listed
  bool is_in_gap_ = false;             // frames have been lost since the last clip that was played
  bool is_history_stale_ = false;
  bool has_given_a_shot_ = false;
  std::vector<std::string> notes_;
};

}  // namespace

struct Footage::Parts {
  void start() {
    slots.emplace(kShotsAhead + 1, [this](Slot& slot) { return reel.read(slot); });
  }

  Reel reel;
  std::optional<ReadAhead<Slot>> slots;
};

Footage::Footage(std::vector<Clip> clips, const FootageOptions& options)
    : parts_(new Parts{Reel(std::move(clips), options)}) {
  parts_->start();
}

Footage::~Footage() = default;

const FootageFormat& Footage::format() const { return parts_->reel.format(); }

const Shot* Footage::next() {
  const Slot* slot = parts_->slots->next();
  return slot != nullptr ? &slot->shot : nullptr;
}

std::vector<std::string> Footage::take_notes() { return parts_->reel.take_notes(); }

void Footage::go_on(Clip clip) {
  parts_->slots.reset();
  parts_->reel.load({std::move(clip)});
  parts_->start();
}

std::optional<std::string> note_on_columns(const FootageFormat& format) {
  if (format.ignored_columns.empty()) return std::nullopt;
  return formatted("the frame data gives {}; these columns are ignored: {}", joined(format.quantities),
                   joined(format.ignored_columns, ", ", in_quotes));
}

}  // namespace camber::replay
