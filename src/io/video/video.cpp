#include "io/video/video.h"

#include <fcntl.h>
#include <sys/stat.h>

#include "base/foreign_files.h"
#include "io/video/hevc_ending.h"

namespace camber {

template <class Read>
auto Video::naming_the_file(const Read& read) {
  try {
    return read();
  } catch (const Error& error) {
    fail(error.kind(), "cannot read the video {}: {}", in_quotes(path_.string()), error.what());
  }
}

Video::Video(Path path, const Decoding& decoding) : path_(std::move(path)), decoding_(decoding) {
  naming_the_file([&] { open(); });
}

VideoClaims Video::claims() const {
  return ffmpeg_ ? claims_of(file_)
                 : VideoClaims{.frames = reader_->frames_in(file_bytes_), .matrix = ColorMatrix::Bt601};
}

std::optional<double> Video::stated_rate() const {
  if (bare_stream_) return rate_of_bare_stream(file_);
  return ffmpeg_ ? std::nullopt : reader_->header().frames_per_second;
}

std::optional<double> Video::next_timestamp() {
  naming_the_file([&] { await_frame(); });
  return bare_stream_ ? std::nullopt : next_timestamp_;
}

void Video::stop() {
  if (!ffmpeg_ || frames_read_ == 0) return;
  naming_the_file([&] {
    if (const std::optional<std::string> fault = ffmpeg_->fault_within(frames_read_)) reject("{}", *fault);
  });
}

bool Video::read(std::span<uint8_t> frame) {
  return naming_the_file([&] { return read_frame(frame); });
}

void Video::open() {
  file_ = Descriptor(::open(path_.c_str(), O_RDONLY | O_CLOEXEC));
  struct stat status = {};
  if (!file_ || fstat(file_.number(), &status) != 0) reject("{}", errno_text());
  file_bytes_ = status.st_size;
  reader_ = Y4mReader::open(file_);
  if (reader_) return;
  if (!S_ISREG(status.st_mode)) reject("it is not Y4M, and any other video must be a regular file");
  if (status.st_size == 0) reject("it is empty");
  open_with_ffmpeg();
}

void Video::open_with_ffmpeg() {
  bare_stream_ = bare_stream_in(file_);
  reader_ = Y4mReader::open(ffmpeg_.emplace(file_, decoding_.threads).output());
  if (reader_) {
    const std::launch when = decoding_.may_stop_early ? std::launch::deferred : std::launch::async;
    is_cut_off_ = std::async(when, is_hevc_cut_within_a_picture, std::cref(file_));
    return;
  }
  const SharedBytes bytes = map_file(path_);
  const std::optional<std::string> kind = describe_foreign_file(bytes.span());
  if (kind && !kind->ends_with("video")) reject("it is {}", *kind);
  if (resembles_onnx(bytes.span())) reject("it looks like an ONNX model");
  check_ffmpeg();
  reject("it has no frames");
}

bool Video::read_frame(std::span<uint8_t> frame) {
  await_frame();
  has_awaited_frame_ = false;
  try {
    if (reader_->read(frame)) {
      ++frames_read_;
      return true;
    }
  } catch (const Error&) {
    if (ffmpeg_) check_ffmpeg();  // it knows why it broke off
    throw;
  }
  if (ffmpeg_) check_ffmpeg();
  if (frames_read_ == 0) reject("it has no frames");
  if (ffmpeg_ && is_cut_off_.get()) {
    reject("it is cut off in its last picture, after {} whole ones", frames_read_ - 1);
  }
  return false;
}

void Video::await_frame() {
  if (ffmpeg_ && !std::exchange(has_awaited_frame_, true)) next_timestamp_ = ffmpeg_->await_frame();
}

void Video::check_ffmpeg() {
  if (const std::optional<std::string> fault = ffmpeg_->finish()) reject("{}", *fault);
}

}  // namespace camber
