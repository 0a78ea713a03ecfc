// Encodes RGB pictures with the ffmpeg program, in a temporary folder, so that the file appears whole or not at all.
#pragma once

#include <cstdint>
#include <optional>
#include <span>

#include "base/nv12.h"
#include "base/os/process.h"

namespace camber {

class Mp4Writer {
 public:
  // Players want even sizes, so an odd one gains a black row or column.
  Mp4Writer(Path path, ImageSize size, double frames_per_second);

  void add(std::span<const uint8_t> rgb);  // [height, width, 3]
  void commit();

 private:
  Path draft() const { return folder_.path() / "draft.mp4"; }
  [[noreturn]] void fail_with(std::string_view log) const;

  Path path_;
  TemporaryFolder folder_;
  Descriptor pictures_;
  std::optional<StreamingProcess> ffmpeg_;
};

}  // namespace camber
