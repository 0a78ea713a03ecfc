#include "cli/json.h"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "artifact/size_bounds.h"
#include "cli/console.h"

namespace camber::cli {
namespace {

using Json = nlohmann::ordered_json;

void print(const Json& json) { print_line("{}", json.dump(2, ' ', true, Json::error_handler_t::replace)); }

template <class Items, class Describe>
Json list_of(const Items& items, const Describe& describe) {
  Json list = Json::array();
  for (const auto& item : items) list.push_back(describe(item));
  return list;
}

// A size that the data decides is given by its bound, and one that the caller does as "1..8".
Json describe_shape(const Interface& interface, const TensorSpec& tensor) {
  Json shape = Json::array();
  for (const int64_t least : least_shape(interface, tensor)) {
    const int64_t most = tensor.shape[shape.size()];
    const bool is_free = least != most && !is_reported(interface, tensor, shape.size());
    shape.push_back(is_free ? Json(to_string(SizeBounds{least, most})) : Json(most));
  }
  return shape;
}

Json describe_tensors(const Interface& interface, const std::vector<TensorSpec>& tensors) {
  return list_of(tensors, [&](const TensorSpec& tensor) {
    Json json = {{"name", tensor.name},
                 {"shape", describe_shape(interface, tensor)},
                 {"dtype", name_of(tensor.dtype)},
                 {"declared_dtype", name_of(tensor.declared_dtype)}};
    if (const auto axis = bounded_axis(interface, tensor)) json["bounded_axis"] = *axis;
    return json;
  });
}

Json describe_dimension(const Dimension& dimension) {
  if (dimension.size) return *dimension.size;
  return dimension.symbol.empty() ? Json() : Json(dimension.symbol);
}

Json describe_declared(const DeclaredTensor& tensor) {
  return {{"name", tensor.name},
          {"shape", tensor.shape ? list_of(*tensor.shape, describe_dimension) : Json()},
          {"dtype", tensor.dtype}};
}

Json describe_slices(const std::vector<OutputSlice>& slices) {
  Json bounds = Json::object();
  for (const OutputSlice& slice : slices) bounds[slice.name] = Json::array({slice.start, slice.stop});
  return bounds;
}

Json describe_variant(const Variant& variant) {
  return {{"target", variant.target},
          {"precision", name_of(variant.precision)},
          {"toolchain", variant.toolchain},
          {"kernels", variant.kernels.size()},
          {"launches", variant.launches.size()},
          {"arena_bytes", variant.arena_bytes}};
}

Json describe_source(const Source& source) {
  return {{"name", source.name}, {"sha256", source.sha256}, {"metadata", source.metadata}};
}

Json describe_launch(const LaunchProfile& launch) {
  Json json = {
      {"label", launch.label}, {"kernel", launch.kernel}, {"tasks", launch.tasks}, {"median_us", launch.median_us}};
  if (launch.gflops) json["gflop_per_s"] = *launch.gflops;
  if (launch.gigabytes) json["gb_per_s"] = *launch.gigabytes;
  if (launch.share_of_limit) json["share_of_limit"] = *launch.share_of_limit;
  return json;
}

Json describe_device(const std::shared_ptr<const Device>& device) {
  return {{"name", device->name()}, {"description", device->description()}, {"targets", device->targets()}};
}

template <class Value>
Json or_null(const std::optional<Value>& value) {
  return value ? Json(*value) : Json();
}

Json describe_recording(const diff::Side& side) {
  return {{"path", side.path},
          {"frames", side.frames},
          {"has_frame_ids", side.has_ids},
          {"unmatched_frames", side.unmatched_frames.size()},
          {"first_unmatched_frame", side.unmatched_frames.empty() ? Json() : Json(side.unmatched_frames.front())},
          {"unmatched_outputs", side.unmatched_outputs}};
}

Json describe_quantity(const diff::Quantity& quantity) {
  return {{"name", quantity.name},
          {"unit", quantity.unit},
          {"largest", quantity.difference.largest},
          {"largest_frame", quantity.difference.largest_frame},
          {"typical", quantity.difference.typical}};
}

Json describe_output(const diff::Output& output) {
  Json json = {{"name", output.name}, {"passed", output.passed()}, {"problem", or_null(output.problem)}};
  if (output.problem) return json;
  json.update({{"shape", output.shape},
               {"unit", output.unit.empty() ? Json() : Json(output.unit)},
               {"atol", output.tolerance.atol},
               {"rtol", output.tolerance.rtol},
               {"largest", output.difference.largest},
               {"largest_frame", output.difference.largest_frame},
               {"typical", output.difference.typical},
               {"frames_past", output.frames_past},
               {"first_frame_past", or_null(output.first_frame_past)},
               {"non_finite_unequal", output.non_finite_unequal},
               {"non_finite_equal", output.non_finite_equal},
               {"worst", nullptr},
               {"quantities", list_of(output.quantities, describe_quantity)}});
  if (const auto& worst = output.worst) {
    json["worst"] = {{"frame", worst->frame}, {"index", worst->position}, {"a", worst->a}, {"b", worst->b}};
  }
  return json;
}

// False unless `json` is nested lists of numbers or bools, with the sizes in `shape`.
bool gather(const Json& json, std::span<const int64_t> shape, std::vector<Json>& scalars) {
  if (shape.empty()) {
    if (!json.is_number() && !json.is_boolean()) return false;
    scalars.push_back(json.is_boolean() ? Json(json.get<bool>() ? 1 : 0) : json);
    return true;
  }
  return json.is_array() && std::ssize(json) == shape[0] &&
         std::ranges::all_of(json, [&](const Json& item) { return gather(item, shape.subspan(1), scalars); });
}

template <class T>
Tensor tensor_of(DType dtype, const Shape& shape, const std::vector<Json>& scalars) {
  std::vector<T> elements(scalars.size());
  std::ranges::transform(scalars, elements.begin(), [](const Json& scalar) { return scalar.get<T>(); });
  return Tensor::of(dtype, shape, std::move(elements));
}

}  // namespace

void print_json(const OnnxDescription& model) {
  print({{"inputs", list_of(model.inputs, describe_declared)},
         {"outputs", list_of(model.outputs, describe_declared)},
         {"metadata", model.metadata},
         {"output_slices", describe_slices(model.output_slices)},
         {"opset", model.opset},
         {"nodes", model.node_count}});
}

void print_json(const Artifact& artifact) {
  const Plan& plan = artifact.plan();
  print({{"inputs", describe_tensors(plan.interface, plan.interface.inputs)},
         {"outputs", describe_tensors(plan.interface, plan.interface.outputs)},
         {"states", describe_tensors(plan.interface, plan.interface.states)},
         {"metadata", plan.interface.metadata},
         {"output_slices", describe_slices(plan.interface.output_slices)},
         {"pipeline", name_of(plan.interface.pipeline)},
         {"settings", plan.options.settings},
         {"format_version", artifact.format_version()},
         {"compiler_version", plan.compiler_version},
         {"targets", list_of(plan.variants, [](const Variant& variant) { return variant.target; })},
         {"kernels", plan.variants.empty() ? 0 : plan.variants[0].kernels.size()},
         {"variants", list_of(plan.variants, describe_variant)},
         {"sources", list_of(plan.sources, describe_source)}});
}

void print_json(const BenchReport& report) {
  Json json = {{"device", report.device},
               {"target", report.target},
               {"threads", report.threads},
               {"runs", report.runs},
               {"load_ms", report.load_ms},
               {"first_ms", report.first_ms},
               {"min_ms", report.min_ms},
               {"median_ms", report.median_ms},
               {"p99_ms", report.p99_ms},
               {"max_ms", report.max_ms},
               {"missed", report.missed},
               {"cpu_percent", report.cpu_percent},
               {"peak_rss_mib", report.peak_rss_mib}};
  if (!report.shapes.empty()) json["shapes"] = report.shapes;
  if (report.device_ms) json["device_ms"] = *report.device_ms;
  if (report.limits) json["limits"] = {{"gflop_per_s", report.limits->gflops}, {"gb_per_s", report.limits->gigabytes}};
  if (const std::optional<RivalReport>& rival = report.onnx_runtime) {
    json["onnxruntime"] = {{"version", rival->version},
                           {"provider", rival->provider},
                           {"min_ms", rival->min_ms},
                           {"median_ms", rival->median_ms},
                           {"p99_ms", rival->p99_ms}};
  }
  if (!report.profile.empty()) json["profile"] = list_of(report.profile, describe_launch);
  print(json);
}

void print_json(const diff::Report& report) {
  print({{"passed", report.passed()},
         {"frames", report.frames.size()},
         {"first_frame_past", or_null(report.first_frame_past())},
         {"a", describe_recording(report.a)},
         {"b", describe_recording(report.b)},
         {"gaps", report.gaps},
         {"notes", report.notes},
         {"ignored", report.ignored},
         {"outputs", list_of(report.outputs, describe_output)}});
}

std::string trace_of(const std::vector<LaunchProfile>& profile) {
  Json events = Json::array();
  double start_us = 0;
  for (const LaunchProfile& launch : profile) {
    events.push_back({{"name", launch.label},
                      {"ph", "X"},
                      {"pid", 1},
                      {"tid", 1},
                      {"ts", start_us},
                      {"dur", launch.median_us},
                      {"args", describe_launch(launch)}});
    start_us += launch.median_us;
  }
  return Json{{"traceEvents", events}}.dump(-1, ' ', true, Json::error_handler_t::replace);
}

void print_json(const std::vector<std::shared_ptr<const Device>>& devices) { print(list_of(devices, describe_device)); }

std::string json_string(const std::string& text) {
  return Json(text).dump(-1, ' ', true, Json::error_handler_t::replace);
}

Tensor parse_json_tensor(const std::string& text) {
  constexpr size_t kMostAxes = 64;
  const Json json = Json::parse(text, nullptr, false);
  Shape shape;
  for (const Json* level = &json; level->is_array() && shape.size() < kMostAxes; level = &level->front()) {
    shape.push_back(std::ssize(*level));
    if (level->empty()) break;
  }
  std::vector<Json> scalars;
  if (!gather(json, shape, scalars)) {
    reject("{} is not a JSON number, a bool, a rectangular list of them, or a .npy file", in_quotes(text));
  }
  const auto is_huge = [](const Json& scalar) { return scalar.is_number_unsigned() && scalar.get<int64_t>() < 0; };
  const auto is_natural = [](const Json& scalar) { return scalar.is_number_unsigned(); };
  if (std::ranges::none_of(scalars, [&](const Json& scalar) { return scalar.is_number_float() || is_huge(scalar); })) {
    return tensor_of<int64_t>(DType::I64, shape, scalars);
  }
  if (std::ranges::all_of(scalars, is_natural)) return tensor_of<uint64_t>(DType::U64, shape, scalars);
  return tensor_of<double>(DType::F64, shape, scalars);
}

}  // namespace camber::cli
