#include "io/video/ffmpeg.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <csignal>
#include <sstream>
#include <vector>

#include "io/video/y4m_header.h"

namespace camber {
namespace {

// Opened as a file rather than read as a pipe, so that ffmpeg can seek in it.
constexpr const char* kInput = "file:/dev/stdin";

using Command = std::vector<std::string>;

void add(Command& command, std::initializer_list<std::string> words) { command.insert(command.end(), words); }

std::string ffmpeg_program() {
  const std::optional<Path> program = find_program("ffmpeg");
  if (!program) {
    fail(ErrorKind::Environment, "video that is not Y4M needs the ffmpeg program; install it (apt install ffmpeg)");
  }
  return program->string();
}

Command decoding_command(const Decoding& decoding) {
  Command command = {ffmpeg_program(), "-nostdin", "-loglevel", "error", "-xerror"};
  add(command, {"-threads", std::to_string(decoding.threads)});
  add(command, {"-protocol_whitelist", "file", "-i", kInput, "-map", "0:V:0"});
  // Allowing the full-range format too keeps ffmpeg from converting between the two.
  add(command, {"-vf", "setpts=N/TB,format=yuv420p|yuvj420p"});
  // Without this, RGB of an odd width loses colour in its last column.
  add(command, {"-sws_flags", "bicubic+full_chroma_inp"});
  // Frames are renumbered above, so that no fault in their timestamps can drop or repeat one.
  add(command, {"-fps_mode", "passthrough", "-enc_time_base", "1"});
  if (decoding.frame_limit) add(command, {"-frames:v", std::to_string(*decoding.frame_limit)});
  add(command, {"-f", "yuv4mpegpipe", "pipe:1"});
  return command;
}

// Goes by the first line, without the "[h264 @ 0x5581]" or the name of the input that may lead it.
std::string fault_in(std::string_view log) {
  std::string_view line = log.substr(0, log.find('\n'));
  while (line.starts_with('[') && line.find("] ") != std::string_view::npos) line.remove_prefix(line.find("] ") + 2);
  if (const std::string name = formatted("{}: ", kInput); line.starts_with(name)) line.remove_prefix(name.size());
  if (line.starts_with("Stream map")) return "it has no video stream";
  // The numbering of frames starts again only when ffmpeg has to rebuild its filters.
  if (line.starts_with("Non-monoton")) return "its frames change size or format part of the way through";
  return formatted("it is damaged, cut off or not a video; ffmpeg says {}", in_quotes(line));
}

}  // namespace

Ffmpeg::Ffmpeg(const Descriptor& video, const Decoding& decoding) : process_(decoding_command(decoding), video) {}

// ffmpeg hides some damage and still exits with 0, but not without a word.
std::optional<std::string> Ffmpeg::finish() {
  const ProcessResult result = process_.finish();
  if (result.succeeded && result.output.empty()) return std::nullopt;
  // 255 is ffmpeg's own status for a signal that it caught.
  constexpr std::array kStopped = {255, 128 + SIGHUP, 128 + SIGINT, 128 + SIGKILL, 128 + SIGTERM};
  if (result.output.empty() || std::ranges::count(kStopped, result.status) > 0) {
    fail(ErrorKind::Environment, "ffmpeg was stopped from outside, or for lack of memory");
  }
  return fault_in(result.output);
}

VideoClaims claims_of(const Descriptor& video) {
  VideoClaims claims;
  const std::optional<Path> program = find_program("ffprobe");
  if (!program) return claims;
  const StreamingProcess probe(
      {program->string(), "-loglevel", "quiet", "-protocol_whitelist", "file", "-i", kInput, "-select_streams", "V:0",
       "-show_entries", "stream=nb_frames,avg_frame_rate,color_space", "-of", "default=noprint_wrappers=1"},
      video);
  std::istringstream lines(read_to_end(probe.output()));
  for (std::string key, value; std::getline(lines, key, '=') && std::getline(lines, value);) {
    if (key == "nb_frames") std::from_chars(value.data(), value.data() + value.size(), claims.frames);
    if (key == "avg_frame_rate") claims.frames_per_second = frame_rate_in(value);
    if (key == "color_space" && value == "bt709") claims.matrix = ColorMatrix::Bt709;
    if (key == "color_space" && value.starts_with("bt2020")) claims.matrix = ColorMatrix::Bt2020;
  }
  return claims;
}

std::vector<std::string> checksums_of_hevc_pictures(const Descriptor& stream) {
  Command command = {ffmpeg_program(), "-nostdin", "-loglevel", "quiet", "-threads", "1", "-probesize", "32"};
  add(command, {"-flags2", "showall", "-skip_loop_filter", "all"});
  add(command, {"-protocol_whitelist", "file", "-f", "hevc", "-i", kInput});
  add(command, {"-fps_mode", "passthrough", "-f", "framecrc", "pipe:1"});
  const StreamingProcess decoder(command, stream);
  std::vector<std::string> checksums;
  std::istringstream lines(read_to_end(decoder.output()));
  for (std::string line; std::getline(lines, line);) {
    if (!line.starts_with('#')) checksums.push_back(line.substr(line.rfind(' ') + 1));
  }
  return checksums;
}

}  // namespace camber
