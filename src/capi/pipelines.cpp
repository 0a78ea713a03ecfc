#include "capi/boundary.h"
#include "capi/description.h"
#include "openpilot/step/driver_monitor.h"
#include "openpilot/step/driving.h"
#include "runtime/exclusive_use.h"

// NOLINTBEGIN(google-global-names-in-headers): the C functions are global
using namespace camber;
using namespace camber::capi;
using namespace camber::openpilot;
// NOLINTEND(google-global-names-in-headers)

namespace camber::capi {

template <class Stepped>
struct PipelineHandle {
  template <class... Options>
  PipelineHandle(Session session, const FrameLayout& layout, const Options&... options)
      : pipeline(std::move(session), layout, options...),
        model(pipeline.session(), pipeline.warp_queue()),
        result(pipeline.result()),
        first_layout(layout) {}

  Stepped pipeline;
  camber_model model;
  camber_result result;
  FrameLayout first_layout;
  std::atomic_flag busy;
};

}  // namespace camber::capi

struct camber_driving : PipelineHandle<Driving> {
  camber_driving(Session session, const FrameLayout& layout, const DrivingOptions& options)
      : PipelineHandle(std::move(session), layout, options), wide_layout(options.wide_layout.value_or(layout)) {
    others.reserve(model.inputs.size());
  }

  FrameLayout wide_layout;
  std::vector<NamedInput> others;
};

struct camber_monitor : PipelineHandle<DriverMonitor> {
  using PipelineHandle::PipelineHandle;
};

namespace {

std::string warp_device_of(const char* name) { return name == nullptr ? "auto" : name; }

DrivingOptions driving_options(const camber_driving_options* options) {
  const auto given = CAMBER_READ_STRUCT(options, camber_driving_options, CAMBER_DRIVING_OPTIONS_INIT, setting_count);
  DrivingOptions read = {.focal = unless_zero(given.focal),
                         .wide_focal = unless_zero(given.wide_focal),
                         .warp_device = warp_device_of(given.warp_device)};
  if (given.wide_layout != nullptr) read.wide_layout = layout_of(given.wide_layout);
  if (given.wide_frame_layout != nullptr) {
    if (read.wide_layout) reject("wide_layout and wide_frame_layout each describe the wide camera; give one of them");
    read.wide_layout = layout_of(given.wide_frame_layout);
  }
  for (const camber_property& setting : span_of(given.settings, given.setting_count, "the list of settings")) {
    read.settings[required(setting.key, "a setting's key")] = required(setting.value, "a setting's value");
  }
  return read;
}

NamedInput named_input(const camber_named_input& given, const camber_model& model) {
  const std::string_view name = required(given.name, "an input's name");
  const auto found = std::ranges::find(model.inputs, name, &camber_tensor::name);
  const Location location =
      location_of(given.buffer.location, "input", found == model.inputs.end() ? nullptr : &*found);
  return {given.name, {given.buffer.data, given.buffer.size, location}};
}

DrivingStep driving_step(const camber_driving_inputs* inputs, camber_driving& driving) {
  const auto given = CAMBER_READ_STRUCT(required(inputs, "the step's argument"), camber_driving_inputs,
                                        CAMBER_DRIVING_INPUTS_INIT, input_count);
  std::vector<NamedInput>& others = driving.others;
  others.clear();
  for (const camber_named_input& input : span_of(given.inputs, given.input_count, "the list of inputs")) {
    others.push_back(named_input(input, driving.model));
  }
  DrivingStep step = {.road = frame_of(given.road, given.road_chroma, driving.first_layout, given.road_location),
                      .calibration = calibration_of(given.calibration),
                      .desire = given.desire,
                      .right_hand_drive = given.right_hand_drive != 0,
                      .speed = given.speed == CAMBER_ESTIMATED_SPEED ? std::nullopt : std::optional(given.speed),
                      .lateral_delay = given.lateral_delay,
                      .longitudinal_delay = given.longitudinal_delay,
                      .inputs = others};
  if (given.wide.data != nullptr || given.wide.size != 0 || given.wide_chroma != nullptr) {
    step.wide = frame_of(given.wide, given.wide_chroma, driving.wide_layout, given.wide_location);
  }
  if (given.transforms != nullptr) {
    step.transforms = {matrix_of(given.transforms), matrix_of(given.transforms + std::tuple_size_v<WarpMatrix>)};
  }
  if (given.action_t != nullptr) step.action_times = {given.action_t[0], given.action_t[1]};
  if (given.frame_id != -1) {
    if (!std::in_range<uint32_t>(given.frame_id)) reject("a frame id has 32 bits, so it is not {}", given.frame_id);
    step.frame_id = given.frame_id;
  }
  return step;
}

void require_finite(StepStatus status) {
  if (status != StepStatus::Committed) fail(ErrorKind::NonFinite, "the step gave NaN or infinity, so it was discarded");
}

template <class Handle, class Body>
camber_status with_exclusive_use(Handle* handle, const Body& body) {
  return guarded([&] {
    const ExclusiveUse use(required(handle, "the pipeline")->busy);
    body();
  });
}

camber_driving* new_driving(const char* path, const FrameLayout& layout, const camber_driving_options* options,
                            const camber_load_options* load) {
  return new camber_driving(open_session(path, load), layout, driving_options(options));
}

camber_monitor* new_monitor(const char* path, const FrameLayout& layout, const camber_monitor_options* options,
                            const camber_load_options* load) {
  const auto given = CAMBER_READ_STRUCT(options, camber_monitor_options, CAMBER_MONITOR_OPTIONS_INIT, focal);
  return new camber_monitor(open_session(path, load), layout, unless_zero(given.focal),
                            warp_device_of(given.warp_device));
}

}  // namespace

camber_status camber_driving_create(const char* path, const camber_nv12_layout* layout,
                                    const camber_driving_options* options, const camber_load_options* load,
                                    camber_driving** driving) {
  return create(driving, [&] { return new_driving(path, layout_of(layout), options, load); });
}

camber_status camber_driving_create_any(const char* path, const camber_frame_layout* layout,
                                        const camber_driving_options* options, const camber_load_options* load,
                                        camber_driving** driving) {
  return create(driving, [&] { return new_driving(path, layout_of(layout), options, load); });
}

void camber_driving_destroy(camber_driving* driving) { delete driving; }

const camber_model* camber_driving_model(const camber_driving* driving) {
  return driving == nullptr ? nullptr : &driving->model;
}

const camber_result* camber_driving_result(const camber_driving* driving) {
  return driving == nullptr ? nullptr : &driving->result;
}

camber_status camber_driving_step(camber_driving* driving, const camber_driving_inputs* inputs) {
  return with_exclusive_use(driving, [&] { require_finite(driving->pipeline.step(driving_step(inputs, *driving))); });
}

camber_status camber_driving_reset(camber_driving* driving) {
  return with_exclusive_use(driving, [&] { driving->pipeline.reset(); });
}

camber_status camber_monitor_create(const char* path, const camber_nv12_layout* layout,
                                    const camber_monitor_options* options, const camber_load_options* load,
                                    camber_monitor** monitor) {
  return create(monitor, [&] { return new_monitor(path, layout_of(layout), options, load); });
}

camber_status camber_monitor_create_any(const char* path, const camber_frame_layout* layout,
                                        const camber_monitor_options* options, const camber_load_options* load,
                                        camber_monitor** monitor) {
  return create(monitor, [&] { return new_monitor(path, layout_of(layout), options, load); });
}

void camber_monitor_destroy(camber_monitor* monitor) { delete monitor; }

const camber_model* camber_monitor_model(const camber_monitor* monitor) {
  return monitor == nullptr ? nullptr : &monitor->model;
}

const camber_result* camber_monitor_result(const camber_monitor* monitor) {
  return monitor == nullptr ? nullptr : &monitor->result;
}

camber_status camber_monitor_step(camber_monitor* monitor, const camber_monitor_inputs* inputs) {
  return with_exclusive_use(monitor, [&] {
    const auto given = CAMBER_READ_STRUCT(required(inputs, "the step's argument"), camber_monitor_inputs,
                                          CAMBER_MONITOR_INPUTS_INIT, transform);
    const auto transform = given.transform == nullptr ? std::nullopt : std::optional(matrix_of(given.transform));
    const LocatedFrame frame = frame_of(given.frame, given.chroma, monitor->first_layout, given.frame_location);
    require_finite(monitor->pipeline.step(frame, calibration_of(given.calibration), transform));
  });
}

camber_status camber_monitor_reset(camber_monitor* monitor) {
  return with_exclusive_use(monitor, [&] { monitor->pipeline.reset(); });
}
