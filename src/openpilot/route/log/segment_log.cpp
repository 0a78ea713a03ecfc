#include "openpilot/route/log/segment_log.h"

#include <sys/stat.h>

#include <algorithm>
#include <map>

#include "base/os/file_system.h"

namespace camber::replay {
namespace {

using Logs = std::vector<std::shared_ptr<const Log>>;

constexpr int64_t kFrameTime = 50'000'000;

// Folders with neighbouring numbers need not be of one drive.
bool follows(const Log& before, const Log& after) {
  constexpr int64_t kLongestPause = 120'000'000'000;
  return before.messages > 0 && before.first_time < after.first_time &&
         after.first_time - before.last_time < kLongestPause;
}

// The segment that most of them name; the others have strayed from a neighbour.
int32_t usual_segment(const std::vector<FrameIndex>& indices) {
  std::map<int32_t, int64_t> counts;
  for (const FrameIndex& index : indices) ++counts[index.segment];
  return std::ranges::max_element(counts, {}, [](const auto& count) { return count.second; })->first;
}

template <class Value>
const Sample<Value>* latest_in(const Logs& logs, Series<Value> Log::* member, int64_t time) {
  const Sample<Value>* latest = nullptr;
  for (const auto& log : logs) {
    const Series<Value>& series = (*log).*member;
    const auto after = std::ranges::upper_bound(series, time, {}, &Sample<Value>::time);
    if (after != series.begin() && (latest == nullptr || after[-1].time >= latest->time)) latest = &after[-1];
  }
  return latest;
}

template <class Value, class Known>
void update(std::optional<Known>& known, const Logs& logs, Series<Value> Log::* member, int64_t time) {
  if (const Sample<Value>* latest = latest_in(logs, member, time)) known = latest->value;
  for (const auto& log : logs) {
    if (!known && !((*log).*member).empty()) known = ((*log).*member).front().value;
  }
}

}  // namespace

CameraIndex::CameraIndex(std::vector<FrameIndex> indices, bool is_cut_off)
    : indices_(std::move(indices)), is_cut_off_(is_cut_off) {
  std::ranges::sort(indices_, {}, &FrameIndex::place);
}

std::optional<FrameIndex> CameraIndex::at(int64_t place) const {
  if (is_cut_off_ && place > last_place()) return std::nullopt;
  const FrameIndex& listed = nearest(place);
  const int64_t frames = place - listed.place;
  if (listed.id + frames < 0) return std::nullopt;
  return FrameIndex{listed.segment, place, static_cast<uint32_t>(listed.id + frames),
                    listed.start + frames * kFrameTime, listed.ready + frames * kFrameTime};
}

// The last at or before `place`, or else the first.
const FrameIndex& CameraIndex::nearest(int64_t place) const {
  const auto after = std::ranges::upper_bound(indices_, place, {}, &FrameIndex::place);
  return after == indices_.begin() ? *after : after[-1];
}

SegmentLog::SegmentLog(const std::array<std::shared_ptr<const Log>, 3>& logs) : own_(logs[1]) {
  if (logs[0] && follows(*logs[0], *own_)) logs_.push_back(logs[0]);
  logs_.push_back(own_);
  if (logs[2] && follows(*own_, *logs[2])) logs_.push_back(logs[2]);
  for (const auto& log : logs_) steps_.insert(steps_.end(), log->steps.begin(), log->steps.end());
  std::ranges::sort(steps_);
}

std::optional<CameraIndex> SegmentLog::index_of(RouteCamera camera) const {
  const auto stream = static_cast<size_t>(camera);
  // Old releases wrote the road camera's two files in step, and indexed only one.
  if (own_->indices[stream].empty()) return camera == RouteCamera::Preview ? index_of(RouteCamera::Road) : std::nullopt;
  const int32_t segment = usual_segment(own_->indices[stream]);
  std::vector<FrameIndex> indices;
  for (const auto& log : logs_) {
    std::ranges::copy_if(log->indices[stream], std::back_inserter(indices),
                         [&](const FrameIndex& index) { return index.segment == segment; });
  }
  return CameraIndex(std::move(indices), own_->is_cut_off);
}

void SegmentLog::advance(KnownConditions& known, const FrameIndex& frame) const {
  const auto step = std::ranges::lower_bound(steps_, frame.id, {}, &ModelStep::frame_id);
  const int64_t time = step != steps_.end() && step->frame_id == frame.id ? step->time : frame.ready;
  update(known.calibration, logs_, &Log::calibration, time);
  update(known.speed, logs_, &Log::speed, time);
  update(known.right_hand_drive, logs_, &Log::right_hand_drive, time);
  update(known.lateral_delay, logs_, &Log::lateral_delay, time);
  update(known.steering_delay, logs_, &Log::steering_delay, time);
  update(known.longitudinal_delay, logs_, &Log::longitudinal_delay, time);

  const Sample<int64_t>* planned = latest_in(logs_, &Log::planned_desire, time);
  const int64_t chosen = step != steps_.begin() ? step[-1].next_desire : 0;
  known.desire = chosen == 0 && planned != nullptr ? planned->value : chosen;
}

SegmentLog Logbook::open(const Clip& clip) {
  return SegmentLog({read_neighbour(clip.log_before), read(clip.log.value()), read_neighbour(clip.log_after)});
}

// By the file, not by its name: the fleet gives each segment new links.
std::shared_ptr<const Log> Logbook::read(const Path& path) {
  struct stat file = {};
  if (stat(path.c_str(), &file) != 0) return std::make_shared<Log>(read_log(path));
  const timespec changed = modification_time(file);
  const Identity identity = {file.st_dev, file.st_ino, file.st_size, changed.tv_sec, changed.tv_nsec};
  for (const auto& [known, log] : recent_) {
    if (known == identity) return log;
  }
  if (recent_.size() == 3) recent_.pop_front();
  return recent_.emplace_back(identity, std::make_shared<Log>(read_log(path))).second;
}

std::shared_ptr<const Log> Logbook::read_neighbour(const std::optional<Path>& path) {
  try {
    return path ? read(*path) : nullptr;
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::BadInput) throw;
    return nullptr;
  }
}

}  // namespace camber::replay
