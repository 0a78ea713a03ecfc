#include "openpilot/route/route.h"

#include <algorithm>
#include <charconv>
#include <map>

#include "base/error.h"

namespace camber::replay {
namespace {

namespace fs = std::filesystem;

constexpr const char* kRoadVideo = "fcamera.hevc";
constexpr const char* kWideVideo = "ecamera.hevc";
constexpr const char* kCabinVideo = "dcamera.hevc";
constexpr const char* kCsvData = "frames.csv";
constexpr const char* kJsonData = "frames.jsonl";

using Segments = std::multimap<int64_t, Path>;  // by number

// A dangling link is there too, so that it fails as it is read.
std::optional<Path> if_present(const Path& path) {
  std::error_code ignored;
  return fs::exists(fs::symlink_status(path, ignored)) ? std::optional(path) : std::nullopt;
}

bool is_folder(const Path& path) {
  std::error_code ignored;
  return fs::is_directory(path, ignored);
}

std::map<std::string, Segments> routes_in(const Path& folder) {
  std::map<std::string, Segments> routes;
  std::error_code error;
  for (fs::directory_iterator entry(folder, error); !error && entry != fs::directory_iterator();
       entry.increment(error)) {
    const std::optional<SegmentName> name = segment_named(entry->path().filename().string());
    if (name && is_folder(entry->path())) routes[name->route].emplace(name->number, entry->path());
  }
  if (error) reject("cannot list {}: {}", in_quotes(folder.string()), error.message());
  return routes;
}

std::vector<Path> in_order(const Segments& segments) {
  std::vector<Path> folders;
  for (const auto& [number, folder] : segments) {
    const int64_t expected = segments.begin()->first + std::ssize(folders);
    if (number < expected) {
      reject("{} and {} are both segment {}", in_quotes(folders.back().string()), in_quotes(folder.string()), number);
    }
    if (number > expected) {
      reject("segment {} is missing before {}, and history cannot cross a gap; replay each side by itself", expected,
             in_quotes(folder.string()));
    }
    folders.push_back(folder);
  }
  return folders;
}

}  // namespace

std::optional<SegmentName> segment_named(std::string_view folder) {
  const size_t dashes = folder.rfind("--");
  const std::string_view digits = dashes == std::string_view::npos ? folder : folder.substr(dashes + 2);
  uint32_t number = 0;
  const auto [stop, error] = std::from_chars(digits.data(), digits.data() + digits.size(), number);
  if (error != std::errc() || stop != digits.data() + digits.size()) return std::nullopt;
  return SegmentName{std::string(folder.substr(0, dashes == std::string_view::npos ? 0 : dashes)), number};
}

std::vector<std::string> segment_files(Pipeline pipeline) {
  if (pipeline == Pipeline::Driving) return {kRoadVideo, kWideVideo, kCsvData, kJsonData};
  if (pipeline == Pipeline::DriverMonitor) return {kCabinVideo, kCsvData, kJsonData};
  return {kRoadVideo};
}

Clip segment_in(const Path& folder, Pipeline pipeline) {
  const std::vector<std::string> files = segment_files(pipeline);
  const auto find = [&](const char* file) {
    return std::ranges::count(files, file) > 0 ? if_present(folder / file) : std::nullopt;
  };
  if (!if_present(folder / files[0])) reject("the segment {} has no {}", in_quotes(folder.string()), files[0]);
  if (find(kCsvData) && find(kJsonData)) {
    reject("the segment {} has both {} and {}; keep one", in_quotes(folder.string()), kCsvData, kJsonData);
  }
  return {folder / files[0], find(kWideVideo), find(kCsvData) ? find(kCsvData) : find(kJsonData)};
}

std::vector<Path> segments_of(const Path& path) {
  if (!is_folder(path)) {
    const Path parent = path.has_parent_path() ? path.parent_path() : ".";
    if (if_present(path) || !path.has_filename() || !is_folder(parent)) return {};
    return in_order(routes_in(parent)[path.filename().string()]);
  }
  const std::map<std::string, Segments> routes = routes_in(path);
  if (routes.size() > 1) {
    reject("{} holds {} routes; name one, such as {}", in_quotes(path.string()), routes.size(),
           in_quotes((path / routes.rbegin()->first).string()));
  }
  if (!routes.empty()) return in_order(routes.begin()->second);
  if (if_present(path / kRoadVideo) || if_present(path / kCabinVideo)) return {path};
  reject("{} is a directory with neither numbered segments nor {}", in_quotes(path.string()), kRoadVideo);
}

std::vector<Clip> clips_in(std::span<const Path> segments, Pipeline pipeline) {
  std::vector<Clip> clips;
  for (const Path& folder : segments) clips.push_back(segment_in(folder, pipeline));
  for (const auto file : {&Clip::wide, &Clip::data}) {
    const auto has_it = [&](const Clip& clip) { return (clip.*file).has_value(); };
    const auto with = std::ranges::find_if(clips, has_it);
    const auto without = std::ranges::find_if_not(clips, has_it);
    if (with != clips.end() && without != clips.end()) {
      reject("the segment {} has no {}, as others of its route do", in_quotes(without->video.parent_path().string()),
             ((*with).*file)->filename().string());
    }
  }
  return clips;
}

}  // namespace camber::replay
