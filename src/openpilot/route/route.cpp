#include "openpilot/route/route.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <map>

#include "base/error.h"

namespace camber::replay {
namespace {

namespace fs = std::filesystem;

constexpr std::array<const char*, kCameraCount> kVideos = {"fcamera.hevc", "ecamera.hevc", "qcamera.ts",
                                                           "dcamera.hevc"};
constexpr std::array kLogs = {"rlog.zst", "rlog.bz2", "rlog", "qlog.zst", "qlog.bz2", "qlog"};
constexpr const char* kCsvData = "frames.csv";
constexpr const char* kJsonData = "frames.jsonl";

using Segments = std::multimap<int64_t, Path>;  // by number

const char* video_of(RouteCamera camera) { return kVideos[static_cast<size_t>(camera)]; }

std::vector<RouteCamera> cameras_for(Pipeline pipeline) {
  using enum RouteCamera;
  return pipeline == Pipeline::DriverMonitor ? std::vector{Cabin} : std::vector{Road, Wide, Preview};
}

// A dangling link is there too, so that it fails as it is read.
bool is_present(const Path& path) {
  std::error_code ignored;
  return fs::exists(fs::symlink_status(path, ignored));
}

bool is_folder(const Path& path) {
  std::error_code ignored;
  return fs::is_directory(path, ignored);
}

bool is_empty_file(const Path& path) {
  std::error_code ignored;
  return fs::file_size(path, ignored) == 0;
}

std::optional<Path> file_of(const Path& segment, const char* name) {
  for (const Path& path : {segment / name, Path(segment.string() + "--" + name)}) {
    if (is_present(path)) return path;
  }
  return std::nullopt;
}

// A device that is switched off may have made a file and written nothing.
std::optional<Path> recorded(const Path& segment, const char* name) {
  const std::optional<Path> path = file_of(segment, name);
  return path && !is_empty_file(*path) ? path : std::nullopt;
}

bool is_recording(std::string_view name) {
  return std::ranges::count(kVideos, name) + std::ranges::count(kLogs, name) > 0;
}

bool is_segment(const Path& path) {
  const auto has = [&](const char* name) { return file_of(path, name).has_value(); };
  return std::ranges::any_of(kVideos, has) || std::ranges::any_of(kLogs, has);
}

// The entry itself, or for a file of a download, the segment that it belongs to.
std::optional<Path> segment_at(const Path& entry) {
  const std::string name = entry.filename().string();
  const size_t dashes = name.rfind("--");
  if (dashes == std::string::npos || !is_recording(name.substr(dashes + 2))) {
    return segment_named(name) && is_folder(entry) ? std::optional(entry) : std::nullopt;
  }
  const std::string start = name.substr(0, dashes);
  return segment_named(start) ? std::optional(entry.parent_path() / start) : std::nullopt;
}

std::map<std::string, Segments> routes_in(const Path& folder, std::error_code& error) {
  std::map<std::string, Segments> routes;
  for (fs::directory_iterator entry(folder, error); !error && entry != fs::directory_iterator();
       entry.increment(error)) {
    const std::optional<Path> path = segment_at(entry->path());
    if (!path) continue;
    const SegmentName name = *segment_named(path->filename().string());
    Segments& segments = routes[name.route];
    const auto [first, last] = segments.equal_range(name.number);
    if (std::none_of(first, last, [&](const auto& each) { return each.second == *path; })) {
      segments.emplace(name.number, *path);
    }
  }
  return routes;
}

std::map<std::string, Segments> routes_in(const Path& folder) {
  std::error_code error;
  std::map<std::string, Segments> routes = routes_in(folder, error);
  if (error) reject("cannot list {}: {}", quoted_path(folder), error.message());
  return routes;
}

std::vector<Path> in_order(const Segments& segments) {
  std::vector<Path> paths;
  for (const auto& [number, path] : segments) {
    if (segments.count(number) > 1 && segments.lower_bound(number)->second != path) {
      reject("{} and {} are both segment {}", quoted_path(paths.back()), quoted_path(path), number);
    }
    paths.push_back(path);
  }
  return paths;
}

// With a name to go by, however it was spelt.
Path named(const Path& segment) {
  const Path whole = fs::absolute(segment).lexically_normal();
  return whole.has_filename() ? whole : whole.parent_path();
}

std::optional<SegmentName> place_of(const Path& segment) { return segment_named(named(segment).filename().string()); }

// All of the route's segments, whichever of them are played.
Segments siblings_of(const Path& segment) {
  const std::optional<SegmentName> place = place_of(segment);
  std::error_code ignored;
  return place ? routes_in(named(segment).parent_path(), ignored)[place->route] : Segments();
}

std::optional<Path> log_among(const Segments& segments, int64_t number) {
  return segments.count(number) == 1 ? log_of(segments.find(number)->second) : std::nullopt;
}

std::optional<Path> data_of(const Path& segment) {
  const std::optional<Path> csv = file_of(segment, kCsvData);
  const std::optional<Path> json = file_of(segment, kJsonData);
  if (csv && json) reject("the segment {} has both {} and {}; keep one", quoted_path(segment), kCsvData, kJsonData);
  return csv ? csv : json;
}

RouteCamera best_camera(std::span<const Path> segments, Pipeline pipeline) {
  const std::vector<RouteCamera> cameras = cameras_for(pipeline);
  for (const RouteCamera camera : cameras) {
    const auto has_it = [&](const Path& segment) { return recorded(segment, video_of(camera)).has_value(); };
    if (std::ranges::any_of(segments, has_it)) return camera;
  }
  for (const RouteCamera camera : cameras) {
    const std::optional<Path> empty = file_of(segments[0], video_of(camera));
    if (empty) reject("cannot read the video {}: it is empty", quoted_path(*empty));
  }
  reject("the segment {} has no {}", quoted_path(segments[0]), joined(cameras, " or ", video_of));
}

// What each segment needs in order to be played: the most that any has.
struct Needs {
  RouteCamera camera;
  bool wide = false;
  bool log = false;

  std::optional<std::string> lack_of(const Path& segment) const {
    if (!recorded(segment, video_of(camera))) return video_of(camera);
    if (wide && !recorded(segment, video_of(RouteCamera::Wide))) return video_of(RouteCamera::Wide);
    if (log && !log_of(segment)) return "log";
    return std::nullopt;
  }
};

Needs needs_of(std::span<const Path> segments, Pipeline pipeline, bool with_logs) {
  Needs needs = {best_camera(segments, pipeline)};
  const auto ask_for = [&](bool& need) {
    need = true;
    need = std::ranges::any_of(segments, [&](const Path& segment) { return !needs.lack_of(segment); });
  };
  if (pipeline == Pipeline::Driving && needs.camera == RouteCamera::Road) ask_for(needs.wide);
  if (pipeline != Pipeline::None && with_logs) ask_for(needs.log);
  return needs;
}

void require_data_alike(const std::vector<Clip>& clips) {
  const auto has_it = [](const Clip& clip) { return clip.data.has_value(); };
  const auto with = std::ranges::find_if(clips, has_it);
  const auto without = std::ranges::find_if_not(clips, has_it);
  if (with == clips.end() || without == clips.end()) return;
  reject("the segment of {} has no {}, as others of its route do", quoted_path(without->video),
         with->data->extension() == ".csv" ? kCsvData : kJsonData);
}

std::string note_on_missing(int64_t first, int64_t last) {
  return (first == last ? formatted("segment {} is", first) : formatted("segments {} to {} are", first, last)) +
         " missing, so the model's history starts again after that";
}

}  // namespace

std::vector<Path> Clip::files() const {
  std::vector<Path> paths = {video};
  for (const std::optional<Path>& path : {wide, data, log, log_before, log_after}) {
    if (path) paths.push_back(*path);
  }
  return paths;
}

std::optional<SegmentName> segment_named(std::string_view folder) {
  const size_t dashes = folder.rfind("--");
  const std::string_view digits = dashes == std::string_view::npos ? folder : folder.substr(dashes + 2);
  uint32_t number = 0;
  const auto [stop, error] = std::from_chars(digits.data(), digits.data() + digits.size(), number);
  if (error != std::errc() || stop != digits.data() + digits.size()) return std::nullopt;
  return SegmentName{std::string(folder.substr(0, dashes == std::string_view::npos ? 0 : dashes)), number};
}

std::vector<std::string> segment_files(Pipeline pipeline) {
  std::vector<std::string> files;
  for (const RouteCamera camera : cameras_for(pipeline)) files.emplace_back(video_of(camera));
  files.insert(files.end(), {kCsvData, kJsonData});
  files.insert(files.end(), kLogs.begin(), kLogs.end());
  return files;
}

std::vector<Path> segments_of(const Path& path) {
  if (!is_folder(path)) {
    const Path parent = path.has_parent_path() ? path.parent_path() : ".";
    if (is_present(path) || !path.has_filename() || !is_folder(parent)) return {};
    return is_segment(path) ? std::vector{path} : in_order(routes_in(parent)[path.filename().string()]);
  }
  const std::map<std::string, Segments> routes = routes_in(path);
  if (routes.size() > 1) {
    reject("{} holds {} routes; name one, such as {}", quoted_path(path), routes.size(),
           quoted_path(path / routes.rbegin()->first));
  }
  if (!routes.empty()) return in_order(routes.begin()->second);
  if (is_segment(path)) return {path};
  reject("{} is a directory with neither numbered segments nor {}", quoted_path(path), kVideos[0]);
}

std::optional<Path> log_of(const Path& segment) {
  for (const char* name : kLogs) {
    if (std::optional<Path> log = recorded(segment, name)) return log;
  }
  return std::nullopt;
}

Route route_of(std::span<const Path> segments, Pipeline pipeline, bool with_logs) {
  const Needs needs = needs_of(segments, pipeline, with_logs);
  const Segments siblings = needs.log ? siblings_of(segments[0]) : Segments();
  Route route;
  std::optional<int64_t> last_number;
  bool is_in_gap = false;
  for (const Path& segment : segments) {
    const int64_t number = place_of(segment).value_or(SegmentName()).number;
    if (last_number && number > *last_number + 1) {
      route.notes.push_back(note_on_missing(*last_number + 1, number - 1));
      is_in_gap = true;
    }
    last_number = number;
    if (const std::optional<std::string> lack = needs.lack_of(segment)) {
      route.notes.push_back(formatted("the segment {} is left out, since it has no {}, as others of its route do",
                                      quoted_path(segment), *lack));
      is_in_gap = true;
      continue;
    }
    route.clips.push_back({.video = *recorded(segment, video_of(needs.camera)),
                           .wide = needs.wide ? recorded(segment, video_of(RouteCamera::Wide)) : std::nullopt,
                           .data = pipeline == Pipeline::None ? std::nullopt : data_of(segment),
                           .camera = needs.camera,
                           .log = needs.log ? log_of(segment) : std::nullopt,
                           .log_before = log_among(siblings, number - 1),
                           .log_after = log_among(siblings, number + 1),
                           .follows_gap = std::exchange(is_in_gap, false)});
  }
  require_data_alike(route.clips);
  for (const Path& segment : segments) {
    for (const std::string& name : segment_files(pipeline)) {
      const std::optional<Path> file = file_of(segment, name.c_str());
      if (file && is_recording(name) && is_empty_file(*file)) route.notes.push_back(quoted_path(*file) + " is empty");
    }
  }
  if (needs.camera == RouteCamera::Wide || needs.camera == RouteCamera::Preview) {
    route.notes.push_back(formatted("there is no {}, so the model sees only {}", kVideos[0], video_of(needs.camera)));
  }
  return route;
}

}  // namespace camber::replay
