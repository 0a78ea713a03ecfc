#include "cli/published_recording.h"

#include <algorithm>

#include "cli/full/recording.h"
#include "io/arrays/convert.h"
#include "io/arrays/npz_file.h"
#include "openpilot/route/log/published.h"
#include "openpilot/route/route.h"
#include "tools/diff/alignment.h"

namespace camber::cli {
namespace {

using replay::PublishedHead;
using replay::PublishedStep;

// One head, with the replay's array of it alongside.
class Column {
 public:
  Column(const NpzFile& replayed, size_t head, const std::string& name, openpilot::Result& row)
      : name_(name), head_(head), replayed_(replayed, name) {
    Shape shape = replayed_.shape();
    shape[0] = 1;
    if (replayed_.dtype() == DType::Bool) {
      flags_ = row.add<uint8_t>(name, shape, DType::Bool);
    } else {
      floats_ = row.add(name, shape);
    }
  }

  // Rows of the replay are asked for in order.
  void fill(const PublishedStep& step, std::optional<int64_t> replayed_row) {
    const std::vector<std::optional<float>>& values = step.heads[head_].values;
    const int64_t size = std::ssize(values);
    Tensor others;
    if (replayed_row) {
      replayed_.skip((*replayed_row - std::exchange(next_row_, *replayed_row + 1)) * size);
      others = replayed_.read(size);
    }
    for (int64_t i = 0; i < size; ++i) {
      const float value = values[i].value_or(replayed_row ? exact_element(others, i).as<float>() : 0);
      if (flags_.empty()) floats_[i] = value;
      if (!flags_.empty()) flags_[i] = value != 0 ? 1 : 0;
      (values[i] ? has_values_ : has_holes_) = true;
    }
  }

  const std::string& name() const { return name_; }
  bool has_values() const { return has_values_; }
  bool has_holes() const { return has_holes_; }

 private:
  std::string name_;
  size_t head_;
  ArrayReader replayed_;
  int64_t next_row_ = 0;
  std::span<float> floats_;
  std::span<uint8_t> flags_;
  bool has_values_ = false;
  bool has_holes_ = false;
};

class Publisher {
 public:
  Publisher(const Path& replayed, const Path& output) : replayed_(replayed), recording_(start_recording(output)) {
    if (!replayed_.has(diff::kFrameIds)) {
      reject("{} has no {} to compare with a route by; replay the route with its logs", quoted_path(replayed),
             diff::kFrameIds);
    }
    ids_ = convert_elements(replayed_.read(diff::kFrameIds), DType::I64).to_integers();
    id_ = row_.add<int64_t>(diff::kFrameIds, {1}, DType::I64);
  }

  void add(const PublishedStep& step) {
    if (steps_ == 0) open_columns(step);
    if (steps_ > 0 && step.frame_id <= id_[0]) return;  // said twice
    id_[0] = step.frame_id;
    while (next_id_ < std::ssize(ids_) && ids_[next_id_] < id_[0]) ++next_id_;
    const bool is_replayed = next_id_ < std::ssize(ids_) && ids_[next_id_] == id_[0];
    for (const auto& column : columns_) column->fill(step, is_replayed ? std::optional(next_id_) : std::nullopt);
    for (const PublishedHead& head : step.heads) {
      has_acceleration_ |= head.name == kAcceleration && head.values[0].value_or(0) != 0;
    }
    recording_->add(row_);
    ++steps_;
  }

  int64_t steps() const { return steps_; }

  // The action had only a curvature at first, and the rest then reads as zeros.
  void finish(PublishedRecording& published) {
    recording_->commit();
    std::vector<std::string> partial;
    for (const auto& column : columns_) {
      const std::string& name = column->name();
      if (!column->has_values() || (!has_acceleration_ && (name == kAcceleration || name == "should_stop"))) {
        published.unpublished.push_back(name);
      } else if (column->has_holes()) {
        partial.push_back(name);
      }
    }
    if (partial.empty()) return;
    published.notes.push_back(
        formatted("the logs have only part of {}, and only that is compared", joined(partial, ", ", in_quotes)));
  }

 private:
  static constexpr std::string_view kAcceleration = "desired_acceleration";

  void open_columns(const PublishedStep& step) {
    for (size_t i = 0; i < step.heads.size(); ++i) {
      const auto& [name, values] = step.heads[i];
      if (!replayed_.has(name)) continue;
      const Shape shape = ArrayReader(replayed_, name).shape();
      if (shape.empty() || shape[0] != std::ssize(ids_) || element_count(shape) != shape[0] * std::ssize(values)) {
        reject("{} in {} is {}, where the car gives {} values for each frame", in_quotes(name),
               quoted_path(replayed_.path()), to_string(shape), values.size());
      }
      columns_.push_back(std::make_unique<Column>(replayed_, i, name, row_));
    }
  }

  NpzFile replayed_;
  std::vector<int64_t> ids_;
  int64_t next_id_ = 0;
  openpilot::Result row_;
  std::span<int64_t> id_;
  std::vector<std::unique_ptr<Column>> columns_;
  std::unique_ptr<Recording> recording_;
  int64_t steps_ = 0;
  bool has_acceleration_ = false;
};

}  // namespace

std::unique_ptr<PublishedRecording> record_published(const Path& route, const Path& replayed) {
  const std::vector<Path> segments = replay::segments_of(route);
  if (segments.empty()) return nullptr;
  if (!replay::segments_of(replayed).empty()) reject("only one side of a diff may be a route; replay the other");
  auto published = std::make_unique<PublishedRecording>();
  Publisher publisher(replayed, published->path);
  for (const Path& segment : segments) {
    const std::optional<Path> log = replay::log_of(segment);
    if (!log) {
      published->notes.push_back(formatted("the segment {} has no log", quoted_path(segment)));
      continue;
    }
    published->logs.push_back(*log);
    if (replay::read_published_steps(*log, [&](const PublishedStep& step) { publisher.add(step); })) {
      published->notes.push_back(in_quotes(log->string()) + " is cut off");
    }
  }
  if (publisher.steps() == 0) {
    reject("the route {} has {}", quoted_path(route),
           published->logs.empty() ? "no rlog or qlog" : "no message of the car's model in its logs");
  }
  publisher.finish(*published);
  return published;
}

}  // namespace camber::cli
