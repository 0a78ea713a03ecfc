#include "openpilot/route/track.h"

namespace camber::replay {
namespace {

// loggerd starts a file at a key frame, and logs no index for those before, though the encoder has counted them.
int64_t first_place_of(const Video& video, const CameraIndex& index) {
  const bool lacks_its_start = video.frames_before_key() > 0;
  if (index.first_place() == 0 && !lacks_its_start) return 0;
  const int64_t place = index.last_place() + 1 - video.count_frames().value_or(index.last_place() + 1);
  if (lacks_its_start) return std::max(place, video.frames_before_key());
  return place == index.first_place() ? place : 0;
}

}  // namespace

Track::Track(const Sampling& sampling, std::function<void(Picture&)> on_picture)
    : sampler_(sampling), on_picture_(std::move(on_picture)) {}

void Track::play(std::unique_ptr<Video> video, std::optional<CameraIndex> index, bool is_last) {
  index_ = std::move(index);
  first_place_ = index_ ? first_place_of(*video, *index_) : 0;
  sampler_.play(std::move(video), is_last);
}

const Picture* Track::peek() { return !held_.empty() || read() ? &held_.front() : nullptr; }

void Track::take(Picture& picture) {
  spare_ = std::exchange(picture, std::move(held_.front()));
  held_.pop_front();
}

void Track::drop() {
  spare_ = std::move(held_.front());
  held_.pop_front();
  ++losses_.dropped;
}

void Track::hold_rest(size_t kept) {
  do {
    while (held_.size() > kept) drop();
  } while (read());
}

Track::Losses Track::take_losses() {
  if (index_) losses_.absent = index_->last_place() + 1 - first_place_ - sampler_.video().frames_read();
  return std::exchange(losses_, {});
}

bool Track::read() {
  const Video& video = sampler_.video();
  Picture& picture = spare_;
  if (const size_t size = video.layout().buffer_bytes(); !picture.buffer || picture.size != size) {
    // Left untouched, so that a header that claims a huge size costs nothing until its pixels arrive.
    picture.buffer = std::make_unique_for_overwrite<uint8_t[]>(size);
    picture.size = size;
  }
  while (sampler_.take({picture.buffer.get(), picture.size})) {
    const int64_t place = first_place_ + std::max<int64_t>(video.frames_read() - 1, 0);
    picture.frame = sampler_.frames_read() - 1;
    picture.passed_over = picture.frame - pictures_read_++;
    picture.index = index_ ? index_->at(place) : std::nullopt;
    if (on_picture_) on_picture_(picture);
    if (index_ && !picture.index) {
      ++losses_.unplaced;
      continue;
    }
    if (index_ && !index_->lists(place)) ++losses_.unlisted;
    held_.push_back(std::move(picture));
    return true;
  }
  return false;
}

}  // namespace camber::replay
