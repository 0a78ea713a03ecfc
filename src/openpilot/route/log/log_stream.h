// The bytes of a log, which its first bytes show to be zstd, bzip2 or plain.
#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "base/files.h"

namespace camber::replay {

// A minute of driving is under a fifth of this.
inline constexpr int64_t kLongestLog = int64_t{512} << 20;

// Damage, and more than kLongestLog bytes, are bad input. Rejections are worded to follow "cannot read the log ...: ".
class LogStream {
 public:
  class Codec;

  explicit LogStream(const Path& path);
  LogStream(const LogStream&) = delete;
  LogStream& operator=(const LogStream&) = delete;
  ~LogStream();

  // How many bytes it wrote, which is fewer than there is room for only at the end.
  size_t read(std::span<char> bytes);

  // Whether it has ended in the middle of a compressed frame.
  bool is_cut_off() const { return is_cut_off_; }

 private:
  void refill();

  Descriptor file_;
  int64_t padding_start_ = 0;
  int64_t offset_ = 0;
  std::vector<char> block_;
  std::span<char> packed_;  // what is left of the block
  std::unique_ptr<Codec> codec_;
  int64_t bytes_given_ = 0;
  bool has_ended_ = false;
  bool is_cut_off_ = false;
};

}  // namespace camber::replay
