#include <nanobind/ndarray.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/tuple.h>

#include "bindings.h"
#include "openpilot/driver_monitor.h"
#include "openpilot/driving.h"

namespace camber::python {
namespace {

using namespace openpilot;
using Angles = std::array<float, 3>;
using Number = std::optional<double>;

using Heads = std::vector<std::tuple<std::string, int64_t, int64_t>>;

std::vector<OutputSlice> slices_of(const Heads& heads) {
  std::vector<OutputSlice> slices;
  for (const auto& [name, start, stop] : heads) slices.push_back({name, start, std::max(start, stop)});
  return slices;
}

// Parses the output of a session that is not a pipeline.
class HeadParser {
 public:
  HeadParser(const Heads& heads, bool driver_monitor)
      : parser_(slices_of(heads), driver_monitor ? Pipeline::DriverMonitor : Pipeline::Driving, result_) {
    for (const OutputSlice& head : slices_of(heads)) length_ = std::max<size_t>(length_, head.stop);
  }

  const Result& result() const { return result_; }

  void parse(const nb::ndarray<const float, nb::c_contig, nb::device::cpu>& raw) const {
    ensure(raw.size() >= length_, "the heads lie inside the output");
    parser_.parse({raw.data(), raw.size()});
  }

 private:
  Result result_;
  Parser parser_;
  size_t length_ = 0;
};

// Each field's description, and a view of the bytes that every step overwrites.
template <class Owner>
nb::list fields_of(nb::pointer_and_handle<Owner> owner) {
  nb::list fields;
  for (const Result::Field& field : owner.p->result().fields()) {
    const auto* bytes = reinterpret_cast<const uint8_t*>(field.bytes.data());
    fields.append(nb::make_tuple(to_python(field.spec),
                                 nb::ndarray<nb::numpy, const uint8_t>(bytes, {field.bytes.size()}, owner.h)));
  }
  return fields;
}

Calibration calibration_of(const Angles& angles) { return {angles[0], angles[1], angles[2]}; }

void make_driving(Driving* self, Session& session, const NV12Layout& layout, Number focal, Number wide_focal,
                  std::optional<NV12Layout> wide_layout, const Properties& settings) {
  new (self) Driving(std::move(session), layout, {focal, wide_focal, wide_layout, settings});
}

bool step_driving(Driving& driving, nb::handle road, const std::optional<nb::object>& wide, const Angles& calibration,
                  int64_t desire, bool right_hand_drive, double speed,
                  const std::optional<std::array<WarpMatrix, 2>>& transforms, double lateral_delay,
                  double longitudinal_delay, std::optional<std::array<double, 2>> times,
                  std::optional<uint32_t> frame_id, const nb::dict& inputs) {
  std::vector<BorrowedMemory> borrowed;
  DrivingStep step = {.road = borrowed.emplace_back(road).bytes(),
                      .calibration = calibration_of(calibration),
                      .desire = desire,
                      .right_hand_drive = right_hand_drive,
                      .speed = speed,
                      .transforms = transforms,
                      .lateral_delay = lateral_delay,
                      .longitudinal_delay = longitudinal_delay,
                      .frame_id = frame_id};
  if (wide) step.wide = borrowed.emplace_back(*wide).bytes();
  if (times) step.action_times = {(*times)[0], (*times)[1]};
  std::vector<NamedInput> others;
  for (const auto [name, array] : inputs) {
    others.push_back({nb::cast<const char*>(name), borrowed.emplace_back(array).input()});
  }
  step.inputs = others;
  const nb::gil_scoped_release unlocked;
  return driving.step(step) == StepStatus::Committed;
}

void make_monitor(DriverMonitor* self, Session& session, const NV12Layout& layout, Number focal) {
  new (self) DriverMonitor(std::move(session), layout, focal);
}

bool step_monitor(DriverMonitor& monitor, nb::handle frame, const Angles& calibration,
                  const std::optional<WarpMatrix>& transform) {
  const BorrowedMemory cabin(frame);
  const nb::gil_scoped_release unlocked;
  return monitor.step(cabin.bytes(), calibration_of(calibration), transform) == StepStatus::Committed;
}

}  // namespace

// A pipeline takes over the session that it is given.
void bind_pipelines(nb::module_& module) {
  nb::class_<Driving>(module, "Driving")
      .def("__init__", make_driving)
      .def("fields", fields_of<Driving>)
      .def("step", step_driving)
      .def("reset", &Driving::reset);

  nb::class_<DriverMonitor>(module, "DriverMonitor")
      .def("__init__", make_monitor)
      .def("fields", fields_of<DriverMonitor>)
      .def("step", step_monitor)
      .def("reset", &DriverMonitor::reset);

  nb::class_<HeadParser>(module, "HeadParser")
      .def(nb::init<const Heads&, bool>())
      .def("fields", fields_of<HeadParser>)
      .def("parse", &HeadParser::parse);
}

}  // namespace camber::python
