#include "io/video/hevc_ending.h"

#include <unistd.h>

#include <cstring>
#include <vector>

#include "base/error.h"
#include "base/os/file_system.h"
#include "io/video/bare_stream.h"
#include "io/video/ffmpeg.h"
#include "io/video/streams.h"

namespace camber {
namespace {

using namespace std::string_view_literals;

// H.265, Annex B and table 7-1. A unit here is a start code, two bytes of header, and the payload.
constexpr std::string_view kStartCode = "\0\0\1"sv;
constexpr std::string_view kEndOfSequence = "\0\0\1\x48\1"sv;
constexpr int kVideoParameters = 32;  // the types below it are slices
constexpr int kPictureParameters = 34;
constexpr int kDelimiter = 35;
constexpr int kPrefixSei = 39;
constexpr size_t kShortestUnit = 6;
constexpr size_t kLongestSliceHeader = 128;  // in practice

int type_of(std::string_view unit) { return unit[3] >> 1 & 0x3f; }
bool starts_picture(std::string_view slice) { return (slice[5] & 0x80) != 0; }

// What it takes to decode the last picture. Those that it refers to play no part in how its bytes are parsed.
class Ending {
 public:
  void add(std::string_view unit) {
    bytes_ += std::ssize(unit);
    is_in_slice_ = unit.size() >= kShortestUnit && type_of(unit) < kVideoParameters;
    is_in_preamble_ = !is_in_slice_ && (unit.size() < kStartCode.size() + 2 || type_of(unit) <= kDelimiter ||
                                        type_of(unit) == kPrefixSei);
    if (is_in_slice_) {
      if (starts_picture(unit)) {
        picture_.clear();
        before_picture_ = after_picture_;
        ++after_picture_.pictures;
      }
      picture_ += unit;
      after_picture_.bytes = bytes_;
    } else if (unit.size() >= kShortestUnit && type_of(unit) <= kPictureParameters) {
      std::erase(parameters_, unit);
      parameters_.emplace_back(unit);
    }
  }

  bool is_in_slice() const { return is_in_slice_; }
  bool is_in_preamble() const { return is_in_preamble_; }  // of a picture that never comes
  size_t picture_bytes() const { return picture_.size(); }
  WholePart before_picture() const { return before_picture_; }
  WholePart after_picture() const { return {after_picture_.bytes, after_picture_.pictures, false}; }

  std::string stream() const {
    std::string bytes;
    for (const std::string& unit : parameters_) bytes += unit;
    return bytes + picture_;
  }

 private:
  std::vector<std::string> parameters_;
  std::string picture_;
  bool is_in_slice_ = false;
  bool is_in_preamble_ = false;
  int64_t bytes_ = 0;
  WholePart before_picture_;
  WholePart after_picture_;
};

Ending ending_of(const Descriptor& video) {
  Ending ending;
  if (bare_stream_in(video) != BareStream::Hevc) return ending;
  std::string block(size_t{1} << 18, '\0');
  std::string pending;  // from the last start code on
  const int64_t size = size_without_padding(video);
  const auto read_at = [&](off_t offset) {
    return pread(video.number(), block.data(), std::min<size_t>(block.size(), size - offset), offset);
  };
  ssize_t count = 0;
  for (off_t offset = 0; (count = read_at(offset)) > 0; offset += count) {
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
  const Descriptor file = anonymous_file("ending");
  if (!file || !file.write(bytes_of(stream))) {
    fail(ErrorKind::Environment, "cannot make a temporary file: {}", errno_text());
  }
  return checksums_of_hevc_pictures(file);
}

}  // namespace

std::optional<WholePart> cut_in_hevc(const Descriptor& video) {
  const Ending ending = ending_of(video);
  if (ending.is_in_preamble()) return ending.after_picture();
  if (!ending.is_in_slice()) return std::nullopt;
  const std::string plain = ending.stream();
  std::string followed = plain;
  for (int i = 0; i < 4096; ++i) followed += static_cast<char>(4 + i * 151 % 251);  // noise, with no start code

  // One run of ffmpeg clears nearly every stream. What it leaves in doubt gets a fresh decoder, with nothing left over.
  const std::vector<std::string> both = checksums_of(plain + std::string(kEndOfSequence) + followed);
  if (both.size() == 2 && both[0] == both[1]) return std::nullopt;
  if (both.empty()) {
    // Either the cut is in the slice's own header, or nothing here decodes, which is for the caller's ffmpeg to say.
    const bool is_header_only = ending.picture_bytes() < kLongestSliceHeader;
    return is_header_only ? std::optional(ending.before_picture()) : std::nullopt;
  }
  if (checksums_of(plain) == checksums_of(followed)) return std::nullopt;
  return ending.before_picture();
}

}  // namespace camber
