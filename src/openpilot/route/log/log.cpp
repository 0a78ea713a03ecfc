#include "openpilot/route/log/log.h"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "base/error.h"
#include "openpilot/model/ports.h"
#include "openpilot/route/log/events.h"

namespace camber::replay {
namespace {

constexpr int64_t kSecond = 1'000'000'000;
constexpr int64_t kMostMessages = 1'000'000;  // a minute has about 15,000 of the kinds that are kept

// Small enough for sums and differences never to overflow.
int64_t as_time(uint64_t nanoseconds) { return static_cast<int64_t>(std::min(nanoseconds, uint64_t{1} << 60)); }

int64_t desire_after(wire::LaneChange state, wire::Side side) {
  constexpr int64_t kChangeLeft = 3;
  constexpr int64_t kChangeRight = 4;
  if (state != wire::LaneChange::STARTING && state != wire::LaneChange::FINISHING) return 0;
  return side == wire::Side::LEFT ? kChangeLeft : side == wire::Side::RIGHT ? kChangeRight : 0;
}

class Gatherer {
 public:
  void add(wire::Event::Reader event) {
    time_ = as_time(event.getTime());
    // A fork may have given a late ordinal to a list or a text of its own.
    if (!event.getBody().isStruct() || !add_body(event.getTag(), event.getBody())) return;
    log_.first_time = log_.messages == 0 ? time_ : std::min(log_.first_time, time_);
    log_.last_time = std::max(log_.last_time, time_);
    if (++log_.messages > kMostMessages)
      reject("it is past the limit of {} messages that a replay uses", kMostMessages);
  }

  Log finish(bool is_cut_off) && {
    if (log_.right_hand_drive.empty()) log_.right_hand_drive = std::move(newer_right_hand_drive_);
    const auto sort = [](auto&... series) {
      (std::ranges::sort(series, {}, [](const auto& sample) { return std::pair(sample.time, sample.order); }), ...);
    };
    sort(log_.calibration, log_.height, log_.speed, log_.lateral_delay, log_.steering_delay, log_.longitudinal_delay,
         log_.right_hand_drive, log_.planned_desire);
    std::ranges::sort(log_.steps);
    for (std::vector<FrameIndex>& indices : log_.indices) {
      if (std::ranges::any_of(indices, [](const FrameIndex& index) { return index.start > 0; })) continue;
      for (FrameIndex& index : indices) index.start = index.id * (kSecond / 20);
    }
    log_.is_cut_off = is_cut_off;
    return std::move(log_);
  }

 private:
  // Whether it is of a kind that is kept.
  bool add_body(uint16_t tag, capnp::AnyPointer::Reader body) {
    using namespace wire;
    switch (tag) {
      case ROAD_CAMERA_TAG: add_sensor(body.getAs<RoadCamera>().getSensor()); break;
      case ROAD_INDEX_TAG: add_index(RouteCamera::Road, body); break;
      case WIDE_INDEX_TAG: add_index(RouteCamera::Wide, body); break;
      case CABIN_INDEX_TAG: add_index(RouteCamera::Cabin, body); break;
      case PREVIEW_INDEX_TAG: add_index(RouteCamera::Preview, body); break;
      case CALIBRATION_TAG: add_calibration(body.getAs<wire::Calibration>()); break;
      case CAR_STATE_TAG: add_between(-150, 150, body.getAs<CarState>().getSpeed(), log_.speed); break;
      case LATERAL_DELAY_TAG: add_delay(body.getAs<LateralDelay>().getSeconds(), log_.lateral_delay); break;
      case CAR_TAG:
        add_delay(body.getAs<Car>().getSteeringDelay(), log_.steering_delay);
        add_delay(body.getAs<Car>().getLongitudinalDelay(), log_.longitudinal_delay);
        break;
      case OLD_DRIVER_STATE_TAG:
        add_sample(log_.right_hand_drive, body.getAs<OldDriverState>().getRightHandDrive());
        break;
      case DRIVER_STATE_TAG: add_sample(newer_right_hand_drive_, body.getAs<DriverState>().getRightHandDrive()); break;
      case LATERAL_PLAN_TAG: add_desire(body.getAs<LateralPlan>().getDesire()); break;
      case MODEL_TAG: add_step(body.getAs<Model>()); break;
      case MODEL_SUMMARY_TAG: add_step(body.getAs<ModelSummary>()); break;
      default: return false;
    }
    return true;
  }

  template <class Value>
  void add_sample(Series<Value>& series, const std::type_identity_t<Value>& value) const {
    series.push_back({time_, value, log_.messages});
  }

  void add_between(float least, float most, float value, Series<float>& series) const {
    if (value > least && value <= most) add_sample(series, value);
  }

  // A release that lacks the field gives 0.
  void add_delay(float seconds, Series<float>& series) const { add_between(0, 10, seconds, series); }

  void add_desire(int64_t desire) { add_sample(log_.planned_desire, desire < openpilot::kDesireCount ? desire : 0); }

  void add_sensor(wire::RoadCamera::Sensor sensor) {
    using enum wire::RoadCamera::Sensor;
    if (sensor == AR0231 || sensor == OX03C10) log_.road_size = {1928, 1208};
    if (sensor == OS04C10) log_.road_size = {1344, 760};
  }

  void add_calibration(wire::Calibration::Reader message) {
    const auto angles = message.getAngles();
    const auto is_angle = [&](unsigned axis) { return std::abs(angles[axis]) <= std::numbers::pi; };
    if (angles.size() == 3 && is_angle(0) && is_angle(1) && is_angle(2)) {
      add_sample(log_.calibration, {angles[0], angles[1], angles[2]});
    }
    if (message.getHeight().size() == 1) add_between(0, 10, message.getHeight()[0], log_.height);
  }

  // The camera's clock and the messages' part ways on a device that has been suspended.
  void add_index(RouteCamera camera, capnp::AnyPointer::Reader body) {
    const auto index = body.getAs<wire::FrameIndex>();
    const int64_t end = as_time(std::max(index.getStart(), index.getEnd()));
    const int64_t start = index.getStart() > 0 ? as_time(index.getStart()) : end;
    log_.indices[static_cast<size_t>(camera)].push_back({index.getSegment(), index.getPlace(), index.getFrameId(),
                                                         start,
                                                         end > 0 && std::abs(time_ - end) < 5 * kSecond ? end : time_});
  }

  // modeld reads its messages, runs the model, and only then stamps its own.
  void add_step(auto model) {
    const double seconds = model.getSeconds() > 0 && model.getSeconds() < 60 ? model.getSeconds() : 0;
    log_.steps.push_back({model.getFrameId(), time_ - std::llround(seconds * kSecond),
                          desire_after(model.getMeta().getLaneChange(), model.getMeta().getSide())});
  }

  Log log_;
  Series<bool> newer_right_hand_drive_;  // a fork that has the older message may use this one's ordinal otherwise
  int64_t time_ = 0;
};

}  // namespace

Log read_log(const Path& path) {
  Gatherer gatherer;
  const bool is_cut_off = read_events(path, [&](wire::Event::Reader event) { gatherer.add(event); });
  return std::move(gatherer).finish(is_cut_off);
}

}  // namespace camber::replay
