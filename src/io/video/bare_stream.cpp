#include "io/video/bare_stream.h"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <span>

namespace camber {

// The types are those of table 7-1 in H.264 and in H.265, and the start code is that of Annex B in both.
std::optional<BareStream> bare_stream_in(const Descriptor& file) {
  std::array<uint8_t, 6> bytes = {};
  if (pread(file.number(), bytes.data(), bytes.size(), 0) != std::ssize(bytes)) return std::nullopt;
  if (bytes[0] == 0xff && bytes[1] == 0xd8) return BareStream::Mjpeg;

  const std::span unit = std::span(bytes).subspan(bytes[0] == 0 && bytes[2] == 0 ? 1 : 0);
  if (!std::ranges::equal(unit.first(3), std::array{0, 0, 1})) return std::nullopt;
  constexpr int kHevcVideoParameters = 32;
  constexpr int kHevcPrefixSei = 39;
  const int hevc_type = unit[3] >> 1;
  if (unit[4] == 1 && hevc_type >= kHevcVideoParameters && hevc_type <= kHevcPrefixSei) return BareStream::Hevc;

  constexpr int kSei = 6;
  constexpr int kSequenceParameters = 7;
  constexpr int kDelimiter = 9;
  constexpr int kPriorityBits = 0x60;
  const bool is_h264 = unit[3] == kSei || unit[3] == kDelimiter || (unit[3] & ~kPriorityBits) == kSequenceParameters;
  return is_h264 ? std::optional(BareStream::H264) : std::nullopt;
}

}  // namespace camber
