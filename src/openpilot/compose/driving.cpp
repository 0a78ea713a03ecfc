#include "openpilot/compose/driving.h"

#include <map>

#include "openpilot/compose/assembly.h"
#include "openpilot/model/ports.h"

namespace camber::openpilot {
namespace {

using ir::Value;

// Steps between the rows that a model sees.
int64_t skip_of(const Part& part) {
  const PartInput* features = part.find(Role::Features);
  return features == nullptr || features->spec.shape[1] >= kRowsAtFullRate ? 1 : 4;
}

int64_t rows_in(const Value& queue) { return queue.shape().front(); }

// Every `skip`-th row of a queue, from the oldest.
Value sampled(const Value& queue, int64_t skip) {
  return ir::slice(queue, 0, 0, divide_up(rows_in(queue), skip), skip);
}

// Each queue is a state that holds the rows of earlier steps, oldest first.
class DrivingComposer {
 public:
  DrivingComposer(const Shape& camera, int64_t skip, const Settings& settings)
      : skip_(skip),
        settings_(settings),
        frames_(assembly_.input(kFramesInput, DType::U8, {2, kPlanesPerFrame, camera[2], camera[3]})),
        pulse_(assembly_.input(kDesireInput, DType::F32, {kDesireCount})),
        traffic_(assembly_.input(kTrafficInput, DType::F32, {1, 2})),
        action_times_(assembly_.input(kActionTimesInput, DType::F32, {1, 2})) {}

  void add(const Part& part) {
    assembly_.add(part, [&](const PartInput& input) { return shared_feed(input, part); });
  }

  Model finish() && {
    if (features_) push(*features_, hidden_state(features_->shape()[1]));
    if (curvatures_) push(*curvatures_, ir::slice(assembly_.head("desired_curvature", "prev_desired_curv"), 1, 0, 1));
    return std::move(assembly_).finish();
  }

 private:
  // Two policies read the same queues.
  std::optional<Value> shared_feed(const PartInput& input, const Part& part) {
    const auto [entry, is_new] = fed_.try_emplace(input.role);
    std::optional<Value>& value = entry->second;
    if (is_new) value = feed(input, part);
    if (value && value->size() != element_count(input.spec.shape)) {
      reject("expected the input {} of {} to have {} values, as in the file before it, but found {}",
             in_quotes(input.spec.name), part.name(), value->size(), to_string(input.spec.shape));
    }
    return value;
  }

  std::optional<Value> feed(const PartInput& input, const Part& part) {
    const TensorSpec& spec = input.spec;
    switch (input.role) {
      case Role::NewestFrames: return frames_;
      case Role::NarrowFrames: return frame_history(spec, 0, "state_img_q");
      case Role::WideFrames: return frame_history(spec, 1, "state_big_img_q");
      case Role::Desire: return element_count(spec.shape) == kDesireCount ? pulse_ : desire_history(spec.shape[1]);
      case Role::TrafficConvention: return traffic_;
      case Role::ActionTimes: return action_times_;
      case Role::Features: return feature_history(spec.shape, part.road_camera() == nullptr);
      case Role::PreviousCurvature: return curvature_history(spec.shape[1]);
      default: return std::nullopt;
    }
  }

  void push(const Value& queue, const Value& newest) {
    const int64_t kept = rows_in(queue) - 1;
    assembly_.update(queue, kept == 0 ? newest : ir::concat({ir::slice(queue, 0, 1, kept), newest}, 0));
  }

  // `rows` rows, `stride` steps apart, of which the last is `newest`.
  Value history_ending_with(const Value& newest, int64_t rows, int64_t stride, const std::string& state) {
    if (rows == 1) return newest;
    Shape shape = newest.shape();
    shape[0] = stride * (rows - 1);
    const Value queue = assembly_.state(state, newest.dtype(), shape);
    push(queue, newest);
    return ir::concat({sampled(queue, stride), newest}, 0);
  }

  Value frame_history(const TensorSpec& spec, int64_t camera, const std::string& state) {
    const Shape& frames = frames_.shape();
    if (spec.shape[2] != frames[2] || spec.shape[3] != frames[3]) {
      reject("expected the input {} to have planes of {}x{}, like the other camera's, but found {}",
             in_quotes(spec.name), frames[3], frames[2], to_string(spec.shape));
    }
    return history_ending_with(ir::slice(frames_, 0, camera, 1), spec.shape[1] / kPlanesPerFrame, skip_, state);
  }

  // A pulse lasts one step, so each row is the maximum over the steps that it stands for.
  Value desire_history(int64_t rows) {
    const Value pulses = history_ending_with(ir::reshape(pulse_, {1, kDesireCount}), rows * skip_, 1, "state_desire_q");
    return ir::reduce(ir::reshape(pulses, {rows, skip_, kDesireCount}), ir::Reduce::Kind::Max, {1}, false);
  }

  // A policy runs after the vision model and sees this step's features. A whole model appends them itself.
  Value feature_history(const Shape& shape, bool is_policy) {
    const int64_t rows = shape[1];
    const int64_t width = element_count(shape) / rows;
    if (is_policy) return history_ending_with(hidden_state(width), rows, skip_, "state_feat_q");
    features_ = assembly_.state("state_feat_q", DType::F32, {rows * skip_, width});
    return sampled(*features_, skip_);
  }

  Value hidden_state(int64_t width) const {
    const Value head = assembly_.head("hidden_state", "features_buffer");
    if (head.size() != width) {
      reject("expected the head 'hidden_state' to fill a row of 'features_buffer', {} values, but found {}", width,
             head.size());
    }
    return head;
  }

  // Its last row is the curvature of the step before.
  Value curvature_history(int64_t rows) {
    if (!settings_.feed_previous_curvature) return ir::constant(assembly_.graph(), Tensor::zeros(DType::F32, {rows}));
    curvatures_ = assembly_.state("state_curvature_q", DType::F32, {skip_ * (rows - 1) + 1, 1});
    return sampled(*curvatures_, skip_);
  }

  Assembly assembly_{Pipeline::Driving};
  int64_t skip_;
  Settings settings_;
  Value frames_;
  Value pulse_;
  Value traffic_;
  Value action_times_;
  std::map<Role, std::optional<Value>> fed_;

  // Queues whose newest row is known only once every part has run.
  std::optional<Value> features_;
  std::optional<Value> curvatures_;
};

}  // namespace

Model compose_driving(const std::vector<Part>& parts, const Settings& settings) {
  DrivingComposer composer(parts.front().road_camera()->spec.shape, skip_of(parts.back()), settings);
  for (const Part& part : parts) composer.add(part);
  return std::move(composer).finish();
}

}  // namespace camber::openpilot
