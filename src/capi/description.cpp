#include "capi/description.h"

#include <cstring>

#include "runtime/queue.h"

namespace {

camber_tensor tensor_of(const camber::TensorSpec& spec, const void* data = nullptr) {
  return {.name = spec.name.c_str(),
          .dtype = static_cast<camber_dtype>(spec.dtype),
          .bounded_axis = -1,
          .rank = spec.shape.size(),
          .shape = spec.shape.data(),
          .size = spec.bytes(),
          .data = data,
          .least_shape = spec.shape.data()};
}

template <class Owner, class Item>
size_t count_of(const Owner* owner, std::vector<Item> Owner::* list) {
  return owner == nullptr ? 0 : (owner->*list).size();
}

template <class Owner, class Item>
const Item* item_of(const Owner* owner, std::vector<Item> Owner::* list, size_t index) {
  return index < count_of(owner, list) ? &(owner->*list)[index] : nullptr;
}

}  // namespace

camber_model::camber_model(const camber::Session& session, const camber::Queue* warp_queue)
    : device(session.device().c_str()),
      device_reason(session.device_reason().c_str()),
      target(session.variant().target.c_str()) {
  if (session.queue() != nullptr) stream = session.queue()->handle();
  if (warp_queue != nullptr) warp_stream = warp_queue->handle();
  const camber::Interface& interface = session.interface();
  const auto describe = [&](const camber::TensorSpec& spec) {
    camber_tensor tensor = tensor_of(spec);
    if (const auto axis = camber::bounded_axis(interface, spec)) tensor.bounded_axis = static_cast<int32_t>(*axis);
    tensor.least_shape = least_shapes.emplace_back(camber::least_shape(interface, spec)).data();
    return tensor;
  };
  for (const auto& spec : interface.inputs) inputs.push_back(describe(spec));
  for (const auto& spec : interface.outputs) outputs.push_back(describe(spec));
  for (const auto& [key, value] : interface.metadata) metadata.push_back({key.c_str(), value.c_str()});
  for (const auto& slice : interface.output_slices) slices.push_back({slice.name.c_str(), slice.start, slice.stop});
}

camber_result::camber_result(const camber::openpilot::Result& result) {
  for (const auto& field : result.fields()) fields.push_back(tensor_of(field.spec, field.bytes.data()));
}

size_t camber_model_input_count(const camber_model* model) { return count_of(model, &camber_model::inputs); }
size_t camber_model_output_count(const camber_model* model) { return count_of(model, &camber_model::outputs); }
size_t camber_model_metadata_count(const camber_model* model) { return count_of(model, &camber_model::metadata); }
size_t camber_model_slice_count(const camber_model* model) { return count_of(model, &camber_model::slices); }
size_t camber_result_count(const camber_result* result) { return count_of(result, &camber_result::fields); }

const camber_tensor* camber_model_input(const camber_model* model, size_t index) {
  return item_of(model, &camber_model::inputs, index);
}

const camber_tensor* camber_model_output(const camber_model* model, size_t index) {
  return item_of(model, &camber_model::outputs, index);
}

const camber_property* camber_model_metadata(const camber_model* model, size_t index) {
  return item_of(model, &camber_model::metadata, index);
}

const camber_slice* camber_model_slice(const camber_model* model, size_t index) {
  return item_of(model, &camber_model::slices, index);
}

const char* camber_model_device(const camber_model* model) { return model == nullptr ? nullptr : model->device; }
const char* camber_model_target(const camber_model* model) { return model == nullptr ? nullptr : model->target; }
void* camber_model_stream(const camber_model* model) { return model == nullptr ? nullptr : model->stream; }
void* camber_model_warp_stream(const camber_model* model) { return model == nullptr ? nullptr : model->warp_stream; }

const char* camber_model_device_reason(const camber_model* model) {
  return model == nullptr ? nullptr : model->device_reason;
}

const camber_tensor* camber_result_at(const camber_result* result, size_t index) {
  return item_of(result, &camber_result::fields, index);
}

const camber_tensor* camber_result_find(const camber_result* result, const char* name) {
  if (result == nullptr || name == nullptr) return nullptr;
  for (const camber_tensor& field : result->fields) {
    if (std::strcmp(field.name, name) == 0) return &field;
  }
  return nullptr;
}
