#include "openpilot/route/log/log_stream.h"

#include <bzlib.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zstd.h>

#include <algorithm>
#include <new>

#include "base/error.h"
#include "io/video/streams.h"

namespace camber::replay {

class LogStream::Codec {
 public:
  enum class State : uint8_t { InFrame, BetweenFrames, Damaged };

  virtual ~Codec() = default;

  // Takes from the front of `packed` and fills the front of `room`, and shortens both.
  virtual State decode(std::span<char>& packed, std::span<char>& room) = 0;
};

namespace {

using State = LogStream::Codec::State;

class Plain final : public LogStream::Codec {
 public:
  State decode(std::span<char>& packed, std::span<char>& room) override {
    const size_t count = std::min(packed.size(), room.size());
    std::ranges::copy(packed.first(count), room.begin());
    packed = packed.subspan(count);
    room = room.subspan(count);
    return State::BetweenFrames;
  }
};

class Zstd final : public LogStream::Codec {
 public:
  Zstd() {
    if (!context_) throw std::bad_alloc();
  }

  State decode(std::span<char>& packed, std::span<char>& room) override {
    ZSTD_inBuffer in = {packed.data(), packed.size(), 0};
    ZSTD_outBuffer out = {room.data(), room.size(), 0};
    const size_t wanted = ZSTD_decompressStream(context_.get(), &out, &in);
    if (ZSTD_isError(wanted) != 0) return State::Damaged;
    packed = packed.subspan(in.pos);
    room = room.subspan(out.pos);
    return wanted == 0 ? State::BetweenFrames : State::InFrame;
  }

 private:
  std::unique_ptr<ZSTD_DCtx, decltype(&ZSTD_freeDCtx)> context_{ZSTD_createDCtx(), ZSTD_freeDCtx};
};

class Bzip2 final : public LogStream::Codec {
 public:
  Bzip2() { begin_frame(); }
  ~Bzip2() override { BZ2_bzDecompressEnd(&stream_); }

  State decode(std::span<char>& packed, std::span<char>& room) override {
    stream_.next_in = packed.data();
    stream_.avail_in = packed.size();
    stream_.next_out = room.data();
    stream_.avail_out = room.size();
    const int status = BZ2_bzDecompress(&stream_);
    if (status == BZ_MEM_ERROR) throw std::bad_alloc();
    if (status != BZ_OK && status != BZ_STREAM_END) return State::Damaged;
    packed = packed.last(stream_.avail_in);
    room = room.last(stream_.avail_out);
    if (status == BZ_OK) return State::InFrame;
    BZ2_bzDecompressEnd(&stream_);
    begin_frame();
    return State::BetweenFrames;
  }

 private:
  void begin_frame() {
    stream_ = {};
    if (BZ2_bzDecompressInit(&stream_, 0, 0) != BZ_OK) throw std::bad_alloc();
  }

  bz_stream stream_ = {};
};

// A plain log starts with a small count of segments, so it is like neither.
std::unique_ptr<LogStream::Codec> codec_for(std::string_view start) {
  const bool is_skippable_frame = start.size() > 1 && start.substr(1).starts_with("\x2a\x4d\x18");
  if (start.starts_with("\x28\xb5\x2f\xfd") || is_skippable_frame) return std::make_unique<Zstd>();
  if (start.starts_with("BZh")) return std::make_unique<Bzip2>();
  return std::make_unique<Plain>();
}

void require_within_limit(int64_t bytes) {
  if (bytes > kLongestLog) reject("it decompresses past the limit of {} MiB", kLongestLog >> 20);
}

}  // namespace

LogStream::LogStream(const Path& path)
    : file_(open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK)), block_(size_t{1} << 16) {
  struct stat status = {};
  if (!file_ || fstat(file_.number(), &status) != 0) reject("{}", errno_text());
  if (!S_ISREG(status.st_mode)) reject("it is not a regular file");
  require_within_limit(status.st_size);
  padding_start_ = size_without_padding(file_);
  refill();
  codec_ = codec_for({packed_.data(), packed_.size()});
}

LogStream::~LogStream() = default;

size_t LogStream::read(std::span<char> bytes) {
  std::span<char> room = bytes;
  while (!room.empty() && !has_ended_) {
    if (packed_.empty()) refill();
    const size_t before = packed_.size() + room.size();
    const State state = codec_->decode(packed_, room);
    if (state == State::Damaged && offset_ <= padding_start_) reject("it is damaged, and does not decompress");
    has_ended_ = state == State::Damaged || packed_.size() + room.size() == before;
    if (!has_ended_) is_cut_off_ = state == State::InFrame;
  }
  bytes_given_ += std::ssize(bytes) - std::ssize(room);
  require_within_limit(bytes_given_);
  return bytes.size() - room.size();
}

// No block holds both data and padding, so that a cut is told from damage.
void LogStream::refill() {
  const int64_t wanted = offset_ < padding_start_ ? padding_start_ - offset_ : std::ssize(block_);
  const ssize_t count = pread(file_.number(), block_.data(), std::min<size_t>(wanted, block_.size()), offset_);
  if (count < 0) reject("{}", errno_text());
  offset_ += count;
  packed_ = std::span(block_).first(count);
}

}  // namespace camber::replay
