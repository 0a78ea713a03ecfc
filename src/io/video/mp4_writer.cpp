#include "io/video/mp4_writer.h"

#include "base/error.h"

namespace camber {
namespace {

std::vector<std::string> encoding_command(ImageSize size, double frames_per_second, const Path& output) {
  const std::optional<Path> program = find_program("ffmpeg");
  if (!program) {
    fail(ErrorKind::Environment,
         "writing MP4 needs the ffmpeg program; install it (apt install ffmpeg), or ask for a .png");
  }
  std::vector<std::string> command = {program->string(), "-loglevel", "error"};
  const auto add = [&](std::initializer_list<std::string> words) { command.insert(command.end(), words); };
  add({"-f", "rawvideo", "-pixel_format", "rgb24", "-video_size", formatted("{}x{}", size.width, size.height)});
  add({"-framerate", formatted("{}", frames_per_second), "-i", "pipe:0"});
  add({"-vf", "pad=ceil(iw/2)*2:ceil(ih/2)*2,scale=out_color_matrix=bt709,format=yuv420p", "-colorspace", "bt709"});
  // No codec is named: ffmpeg takes H.264 if it was built with it, and otherwise MPEG-4, which reads only -q.
  add({"-preset", "veryfast", "-crf", "20", "-q:v", "3", "-movflags", "faststart", "file:" + output.string()});
  return command;
}

}  // namespace

Mp4Writer::Mp4Writer(Path path, ImageSize size, double frames_per_second) : path_(std::move(path)) {
  Pipe pipe = make_pipe();
  ffmpeg_.emplace(encoding_command(size, frames_per_second, draft()), pipe.reading);
  pictures_ = std::move(pipe.writing);
}

void Mp4Writer::add(std::span<const uint8_t> rgb) {
  if (pictures_.write(std::as_bytes(rgb))) return;
  pictures_ = {};
  fail_with(ffmpeg_->finish().output);
}

// ffmpeg can fail to write the end of a file and still exit with 0, but not without a word.
void Mp4Writer::commit() {
  pictures_ = {};
  const ProcessResult result = ffmpeg_->finish();
  if (!result.succeeded || !result.output.empty()) fail_with(result.output);
  write_file(path_, map_file(draft()).span());
}

void Mp4Writer::fail_with(std::string_view log) const {
  fail(ErrorKind::Environment, "cannot encode {}: ffmpeg says {}", quoted_path(path_),
       log.empty() ? "nothing" : in_quotes(log.substr(0, log.find('\n'))));
}

}  // namespace camber
