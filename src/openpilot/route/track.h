// One camera's pictures, through all the clips. Those at the end of a file can wait for a partner in the next.
#pragma once

#include <deque>
#include <functional>

#include "openpilot/route/log/segment_log.h"
#include "openpilot/route/sampler.h"

namespace camber::replay {

struct Picture {
  Frame pixels() const { return {buffer.get(), size}; }

  std::unique_ptr<uint8_t[]> buffer;
  size_t size = 0;
  int64_t frame = 0;        // counted from the start of the footage
  int64_t passed_over = 0;  // how many frames so far no step takes, because the video is faster than the model
  std::optional<FrameIndex> index;
  Conditions conditions;
};

class Track {
 public:
  // `on_picture` sees each picture as it is read, whether or not it is used.
  Track(const Sampling& sampling, std::function<void(Picture&)> on_picture);

  // With an `index`, a frame that it cannot place is left out.
  void play(std::unique_ptr<Video> video, std::optional<CameraIndex> index, bool is_last);

  Sampler& sampler() { return sampler_; }
  const Sampler& sampler() const { return sampler_; }
  bool is_indexed() const { return index_.has_value(); }

  // The next picture, or null if this video has no more.
  const Picture* peek();
  void take(Picture& picture);
  void drop();

  int64_t held() const { return std::ssize(held_); }
  void drop_held() { held_.clear(); }

  // Reads the video to its end, and drops all but the last `kept` pictures.
  void hold_rest(size_t kept);

  // Since the last call, counted in frames.
  struct Losses {
    int64_t dropped = 0;
    int64_t unplaced = 0;
    int64_t unlisted = 0;  // these are played
    int64_t absent = 0;    // the index lists them past where the video has been read
  };
  Losses take_losses();

 private:
  bool read();

  Sampler sampler_;
  std::function<void(Picture&)> on_picture_;
  std::optional<CameraIndex> index_;
  int64_t first_place_ = 0;  // of the video's first frame, in the index
  int64_t pictures_read_ = 0;
  std::deque<Picture> held_;
  Picture spare_;
  Losses losses_;
};

}  // namespace camber::replay
