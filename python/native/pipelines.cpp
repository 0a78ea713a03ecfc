#include <nanobind/ndarray.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/tuple.h>

#include "arrays.h"
#include "device_tensor.h"
#include "openpilot/step/driver_monitor.h"
#include "openpilot/step/driving.h"
#include "runtime/exclusive_use.h"

namespace camber::python {
namespace {

using namespace openpilot;
using Heads = std::vector<std::tuple<std::string, int64_t, int64_t>>;
using Number = std::optional<double>;

std::vector<OutputSlice> slices_of(const Heads& heads) {
  std::vector<OutputSlice> slices;
  for (const auto& [name, start, stop] : heads) slices.push_back({name, start, std::max(start, stop)});
  return slices;
}

// Parses the output of a session that is not a pipeline.
class HeadParser {
 public:
  HeadParser(const Heads& heads, bool driver_monitor)
      : parser_(slices_of(heads), driver_monitor ? Pipeline::DriverMonitor : Pipeline::Driving, result_),
        copier_(result_) {
    for (const OutputSlice& head : slices_of(heads)) length_ = std::max<size_t>(length_, head.stop);
  }

  nb::dict parse(const nb::ndarray<const float, nb::c_contig, nb::device::cpu>& raw) const {
    ensure(raw.size() >= length_, "the heads lie inside the output");
    parser_.parse({raw.data(), raw.size()});
    return copier_.copy();
  }

 private:
  Result result_;
  Parser parser_;
  ResultCopier copier_;
  size_t length_ = 0;
};

template <class Stepped>
class BoundPipeline {
 public:
  // Takes the session over.
  template <class... Options>
  BoundPipeline(Session& session, const FrameLayout& layout, const Options&... options)
      : pipeline_(calling_back(session), layout, options...), copier_(pipeline_.result()) {}

  // `after_enqueue` is None, or a function that raises nothing.
  template <class... Arguments>
  nb::dict step(nb::handle after_enqueue, const Arguments&... arguments) {
    const ExclusiveUse use(busy_);
    after_enqueue_ = after_enqueue.is_none() ? nullptr : after_enqueue.ptr();
    const auto [status, seconds] = timed_without_gil([&] { return pipeline_.step(arguments...); });
    if (status != StepStatus::Committed)
      fail(ErrorKind::NonFinite, "the step gave NaN or infinity, so it was discarded");
    seconds_ = seconds;
    return copier_.copy();
  }

  void reset() {
    const ExclusiveUse use(busy_);
    pipeline_.reset();
  }

  double seconds() const { return seconds_; }
  nb::object warp_queue() const { return to_python(pipeline_.warp_queue()); }

 private:
  Session calling_back(Session& session) {
    session.call_after_enqueue([this] {
      if (after_enqueue_ == nullptr) return;
      with_gil([this] {
        if (!nb::steal(PyObject_CallNoArgs(after_enqueue_))) PyErr_WriteUnraisable(after_enqueue_);
      });
    });
    return std::move(session);
  }

  PyObject* after_enqueue_ = nullptr;  // of the present step
  Stepped pipeline_;
  ResultCopier copier_;
  std::atomic_flag busy_;
  double seconds_ = 0;
};

struct BoundDriving : BoundPipeline<Driving> {
  BoundDriving(Session& session, const FrameLayout& layout, const DrivingOptions& options)
      : BoundPipeline(session, layout, options),
        road_layout(layout),
        wide_layout(options.wide_layout.value_or(layout)) {}

  FrameLayout road_layout;
  FrameLayout wide_layout;
};

struct BoundMonitor : BoundPipeline<DriverMonitor> {
  BoundMonitor(Session& session, const FrameLayout& layout, Number focal, const std::string& warp_device)
      : BoundPipeline(session, layout, focal, warp_device), cabin_layout(layout) {}

  FrameLayout cabin_layout;
};

Calibration calibration_of(const Numbers<3>& angles) {
  const auto [roll, pitch, yaw] = angles.values;
  return {static_cast<float>(roll), static_cast<float>(pitch), static_cast<float>(yaw)};
}

WarpMatrix matrix_at(std::span<const double> elements, size_t index) {
  WarpMatrix matrix;
  std::ranges::copy(elements.subspan(index * matrix.size(), matrix.size()), matrix.begin());
  return matrix;
}

void make_driving(BoundDriving* self, Session& session, const FrameLayout& layout, Number focal, Number wide_focal,
                  std::optional<FrameLayout> wide_layout, const Properties& settings, const std::string& warp_device) {
  new (self) BoundDriving(session, layout, DrivingOptions{focal, wide_focal, wide_layout, settings, warp_device});
}

nb::dict step_driving(BoundDriving& driving, const FrameArgument& road, const std::optional<FrameArgument>& wide,
                      const Numbers<3>& calibration, int64_t desire, bool right_hand_drive, Number speed,
                      const std::optional<Numbers<2, 3, 3>>& transforms, double lateral_delay,
                      double longitudinal_delay, const std::optional<Numbers<2>>& times,
                      std::optional<uint32_t> frame_id, const nb::dict& inputs,
                      const std::optional<nb::callable>& after_enqueue) {
  HeldMemory held;
  std::vector<NamedInput> others;
  for (const auto [name, array] : inputs) {
    others.push_back({nb::cast<const char*>(name), held.input(array)});
  }
  DrivingStep step = {.road = road.laid_out_as(driving.road_layout),
                      .calibration = calibration_of(calibration),
                      .desire = desire,
                      .right_hand_drive = right_hand_drive,
                      .speed = speed,
                      .lateral_delay = lateral_delay,
                      .longitudinal_delay = longitudinal_delay,
                      .frame_id = frame_id,
                      .inputs = others};
  if (wide) step.wide = wide->laid_out_as(driving.wide_layout);
  if (transforms) step.transforms = {matrix_at(transforms->values, 0), matrix_at(transforms->values, 1)};
  if (times) step.action_times = {times->values[0], times->values[1]};
  return driving.step(after_enqueue ? nb::handle(*after_enqueue) : nb::none(), step);
}

nb::dict step_monitor(BoundMonitor& monitor, const FrameArgument& frame, const Numbers<3>& calibration,
                      const std::optional<Numbers<3, 3>>& transform) {
  const auto matrix = transform ? std::optional(matrix_at(transform->values, 0)) : std::nullopt;
  return monitor.step(nb::none(), frame.laid_out_as(monitor.cabin_layout), calibration_of(calibration), matrix);
}

}  // namespace

void bind_pipelines(nb::module_& module) {
  nb::class_<BoundDriving>(module, "Driving")
      .def("__init__", make_driving)
      .def("step", step_driving)
      .def("reset", &BoundDriving::reset)
      .def_prop_ro("warp_queue", &BoundDriving::warp_queue)
      .def_prop_ro("seconds", &BoundDriving::seconds);

  nb::class_<BoundMonitor>(module, "DriverMonitor")
      .def(nb::init<Session&, const FrameLayout&, Number, const std::string&>())
      .def("step", step_monitor)
      .def("reset", &BoundMonitor::reset)
      .def_prop_ro("warp_queue", &BoundMonitor::warp_queue)
      .def_prop_ro("seconds", &BoundMonitor::seconds);

  nb::class_<HeadParser>(module, "HeadParser").def(nb::init<const Heads&, bool>()).def("parse", &HeadParser::parse);
}

}  // namespace camber::python
