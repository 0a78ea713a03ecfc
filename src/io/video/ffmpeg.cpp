#include "io/video/ffmpeg.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <csignal>
#include <functional>
#include <map>
#include <sstream>
#include <vector>

#include "base/error.h"
#include "io/video/streams.h"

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

Command with_input(Command command, const std::string& log_level, std::initializer_list<std::string> options) {
  add(command, {"-loglevel", log_level});
  add(command, options);
  add(command, {"-protocol_whitelist", "file", "-i", kInput});
  return command;
}

// Filters that write two lines for each frame, before it goes on. The first is "frame:7    pts:280000 ...".
std::string logging_frames_to(int descriptor) {
  return formatted(R"(settb=AVTB,metadata=add:seen:1,metadata=print:seen:direct=1:file=pipe\\:{})", descriptor);
}

std::optional<int64_t> number_after(std::string_view label, std::string_view line) {
  const size_t start = line.find(label);
  if (start == std::string_view::npos) return std::nullopt;
  int64_t number = 0;
  const std::errc error = std::from_chars(line.data() + start + label.size(), line.data() + line.size(), number).ec;
  return error == std::errc() ? std::optional(number) : std::nullopt;
}

std::optional<double> seconds_in(std::string_view logged_frame) {
  const std::optional<int64_t> microseconds = number_after(" pts:", logged_frame);
  return microseconds ? std::optional(static_cast<double>(*microseconds) / 1e6) : std::nullopt;
}

// The option that passes every frame once has no spelling that all versions know. So the frames are renumbered, too
// far apart for any duration to matter, and asked for at just that rate.
void add_every_frame_after(Command& command, const std::string& filters) {
  add(command, {"-vf", filters + ",settb=1000,setpts=N", "-r", "1/1000"});
}

// Whether a conversion between these keeps the range depends on ffmpeg's version, so Y4mReader converts them.
std::string planar_formats() {
  std::string formats = "yuv420p|yuvj420p|yuv422p|yuvj422p|yuv444p|yuvj444p";
  for (const char* planes : {"yuv420p", "yuv422p", "yuv444p", "gray"}) {
    for (const int depth : {9, 10, 12, 16}) formats += formatted("|{}{}le", planes, depth);
  }
  return formats + "|gray";
}

Command decoding_command(unsigned threads) {
  Command command =
      with_input({ffmpeg_program(), "-nostdin", "-xerror"}, "error", {"-threads", std::to_string(threads)});
  add(command, {"-map", "0:V:0"});
  add_every_frame_after(command, formatted("format={},{}", planar_formats(), logging_frames_to(3)));
  // Without this, RGB of an odd width loses colour in its last column.
  add(command, {"-sws_flags", "bicubic+full_chroma_inp"});
  add(command, {"-strict", "unofficial", "-f", "yuv4mpegpipe", "pipe:1"});
  return command;
}

struct Probed {
  std::string entries;  // a line of KEY=VALUE for each
  std::string errors;
};

// Nothing if there is no ffprobe.
std::optional<Probed> probe(const Descriptor& video, const std::string& entries,
                            std::initializer_list<std::string> options = {}) {
  const std::optional<Path> program = find_program("ffprobe");
  if (!program) return std::nullopt;
  Command command = with_input({program->string()}, "error", options);
  add(command, {"-select_streams", "V:0", "-show_entries", entries, "-of", "default=noprint_wrappers=1"});
  StreamingProcess process(command, video);
  return Probed{read_to_end(process.output()), process.finish().output};
}

// ffmpeg calls these errors, though they are about what a camera adds beside its pictures, or about the sound.
bool is_harmless(std::string_view line) {
  constexpr std::array kSigns = {"SEI ",   " SEI", "APP fields", "EXIF",   "[aac",  "[ac3 ",
                                 "[eac3 ", "[mp2", "[mp3",       "[opus ", "[pcm_", "Last message repeated"};
  return std::ranges::any_of(kSigns, [&](const char* sign) { return line.find(sign) != std::string_view::npos; });
}

template <class Test>
std::string lines_of(const std::string& log, const Test& is_wanted) {
  std::string wanted;
  std::istringstream lines(log);
  for (std::string line; std::getline(lines, line);) {
    if (is_wanted(line)) wanted += line + '\n';
  }
  return wanted;
}

std::string complaints_in(const std::string& log) { return lines_of(log, std::not_fn(is_harmless)); }

// Goes by the first line, without the "[h264 @ 0x5581]" or the name of the input that may lead it.
std::string fault_in(std::string_view log) {
  std::string_view line = log.substr(0, log.find('\n'));
  while (line.starts_with('[') && line.find("] ") != std::string_view::npos) line.remove_prefix(line.find("] ") + 2);
  if (const std::string name = formatted("{}: ", kInput); line.starts_with(name)) line.remove_prefix(name.size());
  if (line.starts_with("Stream map")) return "it has no video stream";
  for (const std::string_view lack :
       {"Unrecognized option", "No such filter", "Decoder (codec", "Decoding requested"}) {
    if (!line.starts_with(lack)) continue;
    fail(ErrorKind::Environment, "camber needs a complete ffmpeg 4.4 or newer, and this one says {}", in_quotes(line));
  }
  return formatted("it is damaged, cut off or not a video; ffmpeg says {}", in_quotes(line));
}

}  // namespace

Ffmpeg::Ffmpeg(const Descriptor& video, unsigned threads)
    : video_(&video), frame_log_(make_pipe()), process_(decoding_command(threads), video, frame_log_.writing) {
  frame_log_.writing = {};
}

std::optional<double> Ffmpeg::await_frame() {
  const std::string line = read_line(frame_log_.reading);
  read_line(frame_log_.reading);
  // The count starts again only when ffmpeg has to rebuild its filters.
  if (!line.empty() && number_after("frame:", line) != frames_awaited_++) {
    reject("its frames change size or format part of the way through");
  }
  return seconds_in(line);
}

bool Ffmpeg::has_complained() const { return !complaints_in(process_.errors_so_far()).empty(); }

// ffmpeg hides some damage and still exits with 0, but not without a word.
std::optional<std::string> Ffmpeg::finish() {
  const ProcessResult result = process_.finish();
  const std::string complaints = complaints_in(result.output);
  if (result.succeeded && complaints.empty()) return std::nullopt;
  // 255 is ffmpeg's own status for a signal that it caught.
  constexpr std::array kStopped = {255, 128 + SIGHUP, 128 + SIGINT, 128 + SIGKILL, 128 + SIGTERM};
  if (result.output.empty() || std::ranges::count(kStopped, result.status) > 0) {
    fail(ErrorKind::Environment, "ffmpeg was stopped from outside, or for lack of memory");
  }
  return fault_in(complaints.empty() ? result.output : complaints);
}

// How far ffmpeg has decoded ahead is a matter of chance. ffprobe decodes no more than it is told to.
std::optional<std::string> Ffmpeg::fault_within(int64_t frames) const {
  std::string log = complaints_in(process_.errors_so_far());
  if (log.empty()) return std::nullopt;
  const std::string packets = formatted("%+#{}", frames + claims_of(*video_).reorder_depth);
  if (const auto again = probe(*video_, "stream=nb_read_frames", {"-count_frames", "-read_intervals", packets})) {
    log = complaints_in(again->errors);
  }
  return log.empty() ? std::nullopt : std::optional(fault_in(log));
}

VideoClaims claims_of(const Descriptor& video) {
  const std::optional<Probed> probed = probe(video, "stream=nb_frames,has_b_frames,color_space");
  if (!probed) return {};
  const std::string& entries = probed->entries;
  const auto states = [&](const char* matrix) { return entries.find(matrix) != std::string::npos; };
  return {number_after("nb_frames=", entries).value_or(0), number_after("has_b_frames=", entries).value_or(0),
          states("=bt709")    ? ColorMatrix::Bt709
          : states("=bt2020") ? ColorMatrix::Bt2020
                              : ColorMatrix::Bt601};
}

std::vector<Packet> packets_of(const Descriptor& video) {
  std::vector<Packet> packets;
  std::istringstream lines(probe(video, "packet=pos,flags").value_or(Probed()).entries);
  for (std::string line; std::getline(lines, line);) {
    if (line.starts_with("pos=")) packets.push_back({number_after("pos=", line).value_or(-1)});
    if (line.starts_with("flags=K") && !packets.empty()) packets.back().is_key = true;
  }
  return packets;
}

std::string container_of(const Descriptor& video) {
  const std::string entry = probe(video, "format=format_name").value_or(Probed()).entries;
  const size_t start = entry.find('=') + 1;
  return entry.substr(start, entry.find_first_of(",\n") - start);
}

bool has_damage(const Descriptor& video) {
  const auto probed = probe(video, "stream=nb_read_frames", {"-count_frames", "-skip_loop_filter", "all"});
  return probed && !complaints_in(probed->errors).empty();
}

// Copying leaves out what precedes the first key frame. The decoders still complain of it while ffmpeg probes.
void copy_from_first_key_frame(const Descriptor& video, const Descriptor& copy) {
  const std::string reader = container_of(video);
  const std::map<std::string, std::string> writers = {{"mov", "mp4"}, {"mpegvideo", "mpeg2video"}};
  const bool is_bare = reader == "h264" || reader == "hevc" || reader == "mpegvideo" || reader == "m4v";
  Command command =
      with_input({ffmpeg_program(), "-nostdin"}, "error", {"-probesize", "100M", "-analyzeduration", "60M"});
  if (!is_bare) add(command, {"-xerror"});
  add(command, {"-map", "0:V:0", "-c", "copy", "-f", writers.contains(reader) ? writers.at(reader) : reader});
  add(command, {"-y", "file:/dev/fd/3"});
  StreamingProcess process(command, video, copy);
  read_to_end(process.output());
  const ProcessResult result = process.finish();
  if (result.output.find(errno_text(ENOSPC)) != std::string::npos) {
    fail(ErrorKind::Environment, "there is no room for a copy from its first key frame; TMPDIR says where that goes");
  }
  const std::string of_the_file = lines_of(result.output, [&](const std::string& line) {
    return !line.starts_with('[') ? !result.succeeded : !is_bare && line.starts_with("[" + reader);
  });
  if (!result.succeeded || !of_the_file.empty()) {
    reject("{}", fault_in(of_the_file.empty() ? result.output : of_the_file));
  }
}

// ffmpeg falls back on -framerate, so an absurd one shows that the stream states none. Version 4.4 also uses it for
// the first two dozen frames of H.264.
std::optional<double> rate_of_bare_stream(const Descriptor& stream) {
  Command command = with_input({ffmpeg_program(), "-nostdin"}, "quiet", {"-framerate", "1/100"});
  add(command, {"-vf", logging_frames_to(1), "-frames:v", "48", "-f", "null", "-"});
  const StreamingProcess decoder(command, stream);
  std::optional<double> before;
  for (std::string line; !(line = read_line(decoder.output())).empty();) {
    const std::optional<double> time = seconds_in(line);
    if (!time) continue;
    const double interval = *time - std::exchange(before, time).value_or(*time);
    // Rounded, since whole microseconds would make 30 a second 30.0003.
    if (interval > 0 && interval < 50) return std::round(100 / interval) / 100;
  }
  return std::nullopt;
}

std::vector<std::string> checksums_of_hevc_pictures(const Descriptor& stream) {
  Command command = with_input({ffmpeg_program(), "-nostdin", "-threads", "1", "-probesize", "32"}, "quiet",
                               {"-flags2", "showall", "-skip_loop_filter", "all", "-f", "hevc"});
  add_every_frame_after(command, "null");
  add(command, {"-f", "framecrc", "pipe:1"});
  const StreamingProcess decoder(command, stream);
  std::vector<std::string> checksums;
  std::istringstream lines(read_to_end(decoder.output()));
  for (std::string line; std::getline(lines, line);) {
    if (!line.starts_with('#')) checksums.push_back(line.substr(line.rfind(' ') + 1));
  }
  return checksums;
}

}  // namespace camber
