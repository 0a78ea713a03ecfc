#include "io/video/hevc_ending.h"

#include <sys/mman.h>
#include <unistd.h>

#include <cstring>
#include <vector>

#include "base/error.h"
#include "io/video/bare_stream.h"
#include "io/video/ffmpeg.h"

namespace camber {
namespace {

using namespace std::string_view_literals;

// H.265, Annex B and table 7-1. A unit here is a start code, two bytes of header, and the payload.
constexpr std::string_view kStartCode = "\0\0\1"sv;
constexpr std::string_view kEndOfSequence = "\0\0\1\x48\1"sv;
constexpr int kVideoParameters = 32;  // the types below it are slices
constexpr int kPictureParameters = 34;
constexpr size_t kShortestUnit = 6;

int type_of(std::string_view unit) { return unit[3] >> 1 & 0x3f; }
bool starts_picture(std::string_view slice) { return (slice[5] & 0x80) != 0; }

// What it takes to decode the last picture. Those that it refers to play no part in how its bytes are parsed.
class Ending {
 public:
  void add(std::string_view unit) {
    is_in_slice_ = unit.size() >= kShortestUnit && type_of(unit) < kVideoParameters;
    if (is_in_slice_) {
      if (starts_picture(unit)) picture_.clear();
      picture_ += unit;
    } else if (unit.size() >= kShortestUnit && type_of(unit) <= kPictureParameters) {
      std::erase(parameters_, unit);
      parameters_.emplace_back(unit);
    }
  }

  bool is_in_slice() const { return is_in_slice_; }

  std::string stream() const {
    std::string bytes;
    for (const std::string& unit : parameters_) bytes += unit;
    return bytes + picture_;
  }

 private:
  std::vector<std::string> parameters_;
  std::string picture_;
  bool is_in_slice_ = false;
};

Ending ending_of(const Descriptor& video) {
  Ending ending;
  if (bare_stream_in(video) != BareStream::Hevc) return ending;
  std::string block(size_t{1} << 18, '\0');
  std::string pending;  // from the last start code on
  ssize_t count = 0;
  for (off_t offset = 0; (count = pread(video.number(), block.data(), block.size(), offset)) > 0; offset += count) {
    size_t from = std::max<size_t>(pending.size(), 3) - 2;
    std::string_view rest = pending.append(block.data(), count);
    while (const void* code = memmem(rest.data() + from, rest.size() - from, kStartCode.data(), kStartCode.size())) {
      const size_t length = static_cast<const char*>(code) - rest.data();
      ending.add(rest.substr(0, length));
      rest.remove_prefix(length);
      from = 1;
    }
    pending.erase(0, pending.size() - rest.size());
  }
  ending.add(pending);
  return ending;
}

std::vector<std::string> checksums_of(const std::string& stream) {
  const Descriptor file(memfd_create("ending", MFD_CLOEXEC));
  if (!file || !file.write(bytes_of(stream))) {
    fail(ErrorKind::Environment, "cannot make a file in memory: {}", errno_text());
  }
  return checksums_of_hevc_pictures(file);
}

}  // namespace

bool is_hevc_cut_within_a_picture(const Descriptor& video) {
  const Ending ending = ending_of(video);
  if (!ending.is_in_slice()) return false;
  const std::string plain = ending.stream();
  std::string followed = plain;
  for (int i = 0; i < 4096; ++i) followed += static_cast<char>(4 + i * 151 % 251);  // noise, with no start code

  // One run of ffmpeg clears nearly every stream. What it leaves in doubt gets a fresh decoder, with nothing left over.
  const std::vector<std::string> both = checksums_of(plain + std::string(kEndOfSequence) + followed);
  if (both.empty() || (both.size() == 2 && both[0] == both[1])) return false;
  return checksums_of(plain) != checksums_of(followed);
}

}  // namespace camber
