#include "io/video/video.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>

#include "base/foreign_files.h"
#include "base/os/file_system.h"
#include "io/video/streams.h"

namespace camber {
namespace {

[[noreturn]] void fail_to_copy() {
  fail(ErrorKind::Environment, "cannot use a temporary file: {}; TMPDIR says where those go", errno_text());
}

// It outlives its folder, so even a killed process leaves nothing behind.
Descriptor scratch_file() {
  const TemporaryFolder folder;
  Descriptor file(::open((folder.path() / "video").c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0600));
  if (!file) fail_to_copy();
  return file;
}

// MPEG-TS states no picture's length, so the last one is given up at any sign of a cut.
std::optional<WholePart> cut_in_transport_stream(const Descriptor& video, uint64_t bytes) {
  constexpr uint64_t kUnit = 188;
  char first = 0;
  if (pread(video.number(), &first, 1, 0) != 1 || first != 'G') return std::nullopt;
  if (bytes % kUnit == 0 && !has_damage(video)) return std::nullopt;
  const std::vector<Packet> packets = packets_of(video);
  if (packets.empty()) return bytes < 8 * kUnit ? std::optional(WholePart()) : std::nullopt;
  if (packets.back().position < 0) return std::nullopt;
  return WholePart{packets.back().position, std::ssize(packets) - 1};
}

std::optional<WholePart> cut_in(const Descriptor& video, uint64_t bytes) {
  constexpr int64_t kShortestHeader = 6;
  if (size_without_padding(video) < kShortestHeader) return WholePart();
  return bare_stream_in(video) ? cut_in_hevc(video) : cut_in_transport_stream(video, bytes);
}

}  // namespace

template <class Read>
auto Video::naming_the_file(const Read& read) {
  try {
    return read();
  } catch (const Error& error) {
    fail(error.kind(), "cannot read the video {}: {}", quoted_path(path_), error.what());
  }
}

Video::Video(Path path, const Decoding& decoding) : path_(std::move(path)), decoding_(decoding) {
  naming_the_file([&] { open(); });
}

VideoClaims Video::claims() const {
  return ffmpeg_ ? claims_of(file_)
                 : VideoClaims{.frames = reader_->frames_in(file_bytes_), .matrix = ColorMatrix::Bt601};
}

std::optional<int64_t> Video::count_frames() const {
  const int64_t count = ffmpeg_ ? std::ssize(packets_of(file_)) : 0;
  return count > 0 ? std::optional(count) : std::nullopt;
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
  ffmpeg_.emplace(file_, decoding_.threads);
  if (const auto whole = decoding_.may_be_cut_off ? cut_in(file_, file_bytes_) : std::nullopt) keep_only(*whole);
  if (whole_frames_ == 0) return;
  reader_ = Y4mReader::open(ffmpeg_->output());
  if (!reader_ || ffmpeg_->has_complained()) skip_to_first_key_frame();
  bare_stream_ = bare_stream_in(file_);
  if (reader_) {
    const std::launch when = decoding_.may_stop_early ? std::launch::deferred : std::launch::async;
    if (!decoding_.may_be_cut_off) hidden_cut_ = std::async(when, cut_in_hevc, std::cref(file_));
    return;
  }
  const SharedBytes bytes = map_file(path_);
  const std::optional<std::string> kind = describe_foreign_file(bytes.span());
  if (kind && !kind->ends_with("video")) reject("it is {}", *kind);
  if (resembles_onnx(bytes.span())) reject("it looks like an ONNX model");
  check_ffmpeg();
  reject("it has no frames");
}

// A picture that is stored before the lost ones may show after them, and would come too early.
void Video::keep_only(const WholePart& whole) {
  whole_frames_ = whole.pictures > 0 ? std::max<int64_t>(whole.pictures - claims_of(file_).reorder_depth, 0) : 0;
  if (whole_frames_ == 0) return;
  Descriptor copy = scratch_file();
  if (!copy_start(file_, whole.bytes, copy)) fail_to_copy();
  file_ = std::move(copy);
  ffmpeg_.emplace(file_, decoding_.threads);
}

// The decoder never sees the pictures before it, since some would make them up, and all complain as of real damage.
void Video::skip_to_first_key_frame() {
  const std::vector<Packet> packets = packets_of(file_);
  const auto key = std::ranges::find_if(packets, &Packet::is_key);
  if (key == packets.begin() || key == packets.end()) return;
  frames_before_key_ = key - packets.begin();
  if (whole_frames_) *whole_frames_ -= std::min(*whole_frames_, frames_before_key_);
  Descriptor copy = scratch_file();
  copy_from_first_key_frame(file_, copy);
  file_ = std::move(copy);
  reader_ = Y4mReader::open(ffmpeg_.emplace(file_, decoding_.threads).output());
}

bool Video::read_frame(std::span<uint8_t> frame) {
  if (frames_read_ == whole_frames_) {
    if (const std::optional<std::string> fault = ffmpeg_->fault_within(frames_read_)) reject("{}", *fault);
    return false;
  }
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
  if (const auto whole = hidden_cut_.valid() ? hidden_cut_.get() : std::nullopt; whole && whole->loses_a_picture) {
    reject("it is cut off in its last picture, after {} whole ones", whole->pictures);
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
