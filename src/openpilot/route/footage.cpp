#include "openpilot/route/footage.h"

#include <algorithm>
#include <future>

#include "base/os/cores.h"
#include "io/video/video.h"
#include "openpilot/route/frame_data.h"
#include "openpilot/route/read_ahead.h"

namespace camber::replay {
namespace {

// Enough to ride out a key frame, which takes several times as long to decode.
constexpr size_t kShotsAhead = 4;
constexpr unsigned kMostDecoderThreads = 8;

std::string name_of(const Path& path) { return in_quotes(path.string()); }

struct Slot {
  Shot shot;
  std::unique_ptr<uint8_t[]> main;
  std::unique_ptr<uint8_t[]> wide;
};

std::optional<Frame> take_frame(Sampler& camera, std::unique_ptr<uint8_t[]>& buffer) {
  const size_t size = camera.video().layout().buffer_bytes();
  // Left untouched, so that a header that claims a huge size costs nothing until its pixels arrive.
  if (!buffer) buffer = std::make_unique_for_overwrite<uint8_t[]>(size);
  if (!camera.take({buffer.get(), size})) return std::nullopt;
  return Frame(buffer.get(), size);
}

// ffmpeg takes as long to start as to decode a dozen frames, so a clip's videos open together, during the clip before.
struct OpeningClip {
  using Opening = std::future<std::unique_ptr<Video>>;

  OpeningClip(const Clip& clip, bool may_stop_early) {
    // Threads beyond a video's share of the cores only evict each other's pictures from the caches.
    const Decoding decoding = {std::clamp(usable_cores() / (clip.wide ? 2 : 1), 1U, kMostDecoderThreads),
                               may_stop_early};
    const auto open = [=](const Path& path) { return std::make_unique<Video>(path, decoding); };
    main = std::async(std::launch::async, open, clip.video);
    if (clip.wide) wide = std::async(std::launch::async, open, *clip.wide);
  }

  Opening main;
  Opening wide;
};

void require_size(const Video& video, const Path& first, const NV12Layout& layout) {
  const ImageSize size = video.layout().size();
  if (size == layout.size()) return;
  reject("{} has {}x{} frames, but {} has {}x{}", name_of(video.path()), size.width, size.height, name_of(first),
         layout.size().width, layout.size().height);
}

// Does the reading, on one thread at a time.
class Reel {
 public:
  Reel(std::vector<Clip> clips, FootageOptions options)
      : clips_(std::move(clips)),
        options_(std::move(options)),
        conditions_(options_.conditions),
        main_(options_.sampling) {
    if (options_.data) {
      for (Clip& clip : clips_) clip.data.reset();
      data_.emplace(*options_.data);
    }
    if (clips_.at(0).wide) wide_.emplace(Sampling{options_.sampling.step_seconds, options_.sampling.rate});
    check_data();
    start_clip();
    const Video& main = main_.video();
    const VideoClaims claims = options_.ask_for_claims ? main.claims() : VideoClaims();
    format_ = {main.path(),    main.layout(),
               clips_[0].wide, wide_ ? std::optional(wide_->video().layout()) : std::nullopt,
               claims,         {claims.matrix.value_or(ColorMatrix::Bt601), main.is_full_range()}};
    if (data_) {
      format_->quantities.assign(data_->given().begin(), data_->given().end());
      format_->ignored_columns = data_->ignored();
    }
  }

  const FootageFormat& format() const { return *format_; }

  bool read(Slot& slot) {
    while (!read_frames(slot)) {
      const bool is_last = clip_ + 1 == clips_.size();
      if (data_ && !main_.is_at_limit() && (is_last || !options_.data)) require_no_more_rows();
      if (is_last || main_.is_at_limit()) {
        require_no_more_desires();
        return false;
      }
      ++clip_;
      start_clip();
      require_size(main_.video(), format_->video, format_->layout);
      if (wide_) require_size(wide_->video(), *format_->wide, *format_->wide_layout);
    }
    Shot& shot = slot.shot;
    shot.conditions = conditions_;
    if (conditions_.desire == 0) shot.conditions.desire = passing_desire_;
    passing_desire_ = 0;
    last_desire_ = shot.conditions.desire;
    shot.clip = clip_;
    shot.frame = main_.frames_read() - 1;
    shot.step = steps_++;
    return true;
  }

 private:
  void check_data() const {
    Conditions conditions = options_.conditions;
    std::optional<FrameData> first;
    const auto check = [&](const Path& path) {
      FrameData data(path);
      if (!first) first.emplace(path);
      if (data.given() != first->given()) {
        reject("{} gives {}, but {} gives {}", name_of(path), joined(data.given()), name_of(first->path()),
               joined(first->given()));
      }
      while (data.read(conditions)) {
      }
    };
    if (options_.data) check(*options_.data);
    for (const Clip& clip : clips_) {
      if (clip.data) check(*clip.data);
    }
  }

  void start_clip() {
    const bool may_stop_early = options_.sampling.frame_limit.has_value();
    const bool is_last = clip_ + 1 == clips_.size();
    if (!opening_) opening_.emplace(clips_[clip_], may_stop_early);
    main_.play(opening_->main.get(), is_last);
    if (wide_) wide_->play(opening_->wide.get(), is_last);
    opening_.reset();
    if (clips_[clip_].data) data_.emplace(*clips_[clip_].data);
    if (!is_last) opening_.emplace(clips_[clip_ + 1], may_stop_early);
  }

  bool read_frames(Slot& slot) {
    const int64_t frames_before = main_.frames_read();
    const std::optional<Frame> main = take_frame(main_, slot.main);
    if (!main && main_.is_at_limit()) {
      main_.stop();
      if (wide_) wide_->stop();
      return false;
    }
    slot.shot.main = main.value_or(Frame());
    slot.shot.wide = wide_ ? take_frame(*wide_, slot.wide) : std::nullopt;
    if (wide_ && main.has_value() != slot.shot.wide.has_value()) {
      const Video& shorter = main ? wide_->video() : main_.video();
      reject("{} ends after {} frames and the other video does not; --frames {} replays those", name_of(shorter.path()),
             shorter.frames_read(), frames_before);
    }
    for (int64_t frame = frames_before; frame < main_.frames_read(); ++frame) read_conditions(frame);
    return main.has_value();
  }

  void read_conditions(int64_t frame) {
    if (const auto change = options_.desires.find(frame); change != options_.desires.end()) {
      conditions_.desire = change->second;
    }
    if (data_ && !data_->read(conditions_)) {
      reject("{} ends after {} rows and the video does not; --frames {} replays those", name_of(data_->path()),
             data_->rows_read(), frame);
    }
    if (conditions_.desire != 0 && conditions_.desire != last_desire_) passing_desire_ = conditions_.desire;
  }

  void require_no_more_desires() const {
    const auto late = options_.desires.lower_bound(main_.frames_read());
    if (late == options_.desires.end()) return;
    reject("--desire names frame {}, but {} 0 to {}", late->first,
           main_.is_at_limit() ? "--frames plays only" : "the video's frames are", main_.frames_read() - 1);
  }

  void require_no_more_rows() {
    const int64_t frames = data_->rows_read();
    for (Conditions unused = conditions_; data_->read(unused);) {
    }
    if (data_->rows_read() == frames) return;
    reject("{} has {} rows, but the video has {} frames, so they may be out of step", name_of(data_->path()),
           data_->rows_read(), frames);
  }

  std::vector<Clip> clips_;
  FootageOptions options_;
  std::optional<FootageFormat> format_;
  std::optional<OpeningClip> opening_;
  std::optional<FrameData> data_;
  Conditions conditions_;  // of the last frame read
  Sampler main_;
  std::optional<Sampler> wide_;
  int64_t last_desire_ = 0;
  int64_t passing_desire_ = 0;  // one that comes and goes between two steps still reaches the second
  size_t clip_ = 0;
  int64_t steps_ = 0;
};

}  // namespace

struct Footage::Parts {
  Reel reel;
  ReadAhead<Slot> slots{kShotsAhead + 1, [this](Slot& slot) { return reel.read(slot); }};
};

Footage::Footage(std::vector<Clip> clips, const FootageOptions& options)
    : parts_(new Parts{Reel(std::move(clips), options)}) {}

Footage::~Footage() = default;

const FootageFormat& Footage::format() const { return parts_->reel.format(); }

const Shot* Footage::next() {
  const Slot* slot = parts_->slots.next();
  return slot != nullptr ? &slot->shot : nullptr;
}

std::optional<std::string> note_on_columns(const FootageFormat& format) {
  if (format.ignored_columns.empty()) return std::nullopt;
  return formatted("the frame data gives {}; these columns are ignored: {}", joined(format.quantities),
                   joined(format.ignored_columns, ", ", in_quotes));
}

}  // namespace camber::replay
