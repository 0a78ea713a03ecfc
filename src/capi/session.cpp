#include <list>

#include "base/os/pages.h"
#include "capi/boundary.h"
#include "capi/description.h"
#include "runtime/exclusive_use.h"

// NOLINTBEGIN(google-global-names-in-headers): the C functions are global
using namespace camber;
using namespace camber::capi;
// NOLINTEND(google-global-names-in-headers)

struct camber_session {
  explicit camber_session(Session loaded) : session(std::move(loaded)), model(session), sizes(session.interface()) {
    inputs.reserve(model.inputs.size());
    shapes.reserve(model.inputs.size());
    outputs.reserve(model.outputs.size());
    for (const camber_tensor& output : model.outputs) {
      unwanted.push_back(
          {pages.emplace_back(std::max<size_t>(output.size, 1), Pages::Use::Sparse).data(), output.size});
    }
  }

  Session session;
  camber_model model;
  StepSizes sizes;  // for questions between steps
  std::vector<InputBuffer> inputs;
  std::vector<ShapeView> shapes;
  std::vector<OutputBuffer> outputs;
  std::list<Pages> pages;  // which cost nothing until an output is written there
  std::vector<OutputBuffer> unwanted;
  std::atomic_flag busy;
};

namespace {

template <class Given, class Pointer>
void read_buffers(std::span<const Given> given, std::string_view role, const std::vector<camber_tensor>& tensors,
                  std::vector<Buffer<Pointer>>& buffers) {
  buffers.clear();
  for (const Given& buffer : given) {
    const camber_tensor* tensor = given.size() == tensors.size() ? &tensors[buffers.size()] : nullptr;
    buffers.push_back({buffer.data, buffer.size, location_of(buffer.location, role, tensor)});
  }
}

void read_buffers(camber_session& session, const camber_input* inputs, size_t input_count, const camber_output* outputs,
                  size_t output_count) {
  read_buffers(span_of(inputs, input_count, "the list of inputs"), "input", session.model.inputs, session.inputs);
  read_buffers(span_of(outputs, output_count, "the list of outputs"), "output", session.model.outputs, session.outputs);
}

std::span<const ShapeView> read_shapes(camber_session& session, const camber_shape* shapes, size_t count) {
  const size_t wanted = session.model.inputs.size();
  if (count != wanted) reject("the model has {} inputs, but {} were given", wanted, count);
  session.shapes.clear();
  for (const camber_shape& shape : std::span(shapes, shapes == nullptr ? 0 : count)) {
    session.shapes.push_back(span_of(shape.sizes, shape.rank, "the list of an input's sizes"));
  }
  return session.shapes;
}

// Refuses names that the model lacks, or that are given twice.
template <class Bound>
void check_names(std::span<const Bound> given, std::string_view role, const std::vector<camber_tensor>& tensors) {
  for (size_t i = 0; i < given.size(); ++i) {
    const std::string_view name = required(given[i].name, "a buffer's name");
    if (std::ranges::find(tensors, name, &camber_tensor::name) == tensors.end()) {
      reject("the model has no {} {}; it has {}", role, in_quotes(name),
             joined(tensors, ", ", [](const camber_tensor& each) { return in_quotes(each.name); }));
    }
    if (std::ranges::count(given.first(i), name, &Bound::name) > 0)
      reject("the {} {} is given twice", role, in_quotes(name));
  }
}

void bind_inputs(camber_session& session, std::span<const camber_bound_input> given) {
  check_names(given, "input", session.model.inputs);
  session.inputs.clear();
  session.shapes.clear();
  for (const camber_tensor& tensor : session.model.inputs) {
    const auto found = std::ranges::find(given, std::string_view(tensor.name), &camber_bound_input::name);
    if (found == given.end()) reject("the input {} is missing", in_quotes(tensor.name));
    const auto& [name, buffer, shape] = *found;
    session.inputs.push_back({buffer.data, buffer.size, location_of(buffer.location, "input", &tensor)});
    session.shapes.push_back(shape.rank == 0 ? ShapeView(tensor.shape, tensor.rank)
                                             : span_of(shape.sizes, shape.rank, "the list of an input's sizes"));
  }
}

// ONNX lets a graph list an output twice, and only the first of them is bound.
void bind_outputs(camber_session& session, std::span<const camber_bound_output> given) {
  const std::vector<camber_tensor>& tensors = session.model.outputs;
  check_names(given, "output", tensors);
  session.outputs.assign(session.unwanted.begin(), session.unwanted.end());
  for (const auto& [name, buffer] : given) {
    const auto tensor = std::ranges::find(tensors, std::string_view(name), &camber_tensor::name);
    session.outputs[tensor - tensors.begin()] = {buffer.data, buffer.size,
                                                 location_of(buffer.location, "output", &*tensor)};
  }
}

void require_committed(StepStatus status) {
  if (status != StepStatus::Committed) fail(ErrorKind::NonFinite, "the step put NaN into a state, so it was discarded");
}

}  // namespace

camber_status camber_session_create(const char* path, const camber_load_options* options, camber_session** session) {
  return create(session, [&] { return new camber_session(open_session(path, options)); });
}

void camber_session_destroy(camber_session* session) { delete session; }

const camber_model* camber_session_model(const camber_session* session) {
  return session == nullptr ? nullptr : &session->model;
}

camber_status camber_session_step(camber_session* session, const camber_input* inputs, size_t input_count,
                                  const camber_output* outputs, size_t output_count) {
  return guarded([&] {
    const ExclusiveUse use(required(session, "the session")->busy);
    read_buffers(*session, inputs, input_count, outputs, output_count);
    require_committed(session->session.step(session->inputs, session->outputs));
  });
}

camber_status camber_session_step_sized(camber_session* session, const camber_input* inputs,
                                        const camber_shape* input_shapes, size_t input_count,
                                        const camber_output* outputs, size_t output_count) {
  return guarded([&] {
    const ExclusiveUse use(required(session, "the session")->busy);
    read_buffers(*session, inputs, input_count, outputs, output_count);
    require_committed(
        session->session.step({session->inputs, read_shapes(*session, input_shapes, input_count), session->outputs}));
  });
}

camber_status camber_session_run(camber_session* session, const camber_bound_input* inputs, size_t input_count,
                                 const camber_bound_output* outputs, size_t output_count) {
  return guarded([&] {
    const ExclusiveUse use(required(session, "the session")->busy);
    bind_inputs(*session, span_of(inputs, input_count, "the list of inputs"));
    bind_outputs(*session, span_of(outputs, output_count, "the list of outputs"));
    require_committed(session->session.step({session->inputs, session->shapes, session->outputs}));
  });
}

camber_status camber_session_output_sizes(camber_session* session, const camber_shape* input_shapes, size_t input_count,
                                          size_t* sizes, size_t output_count) {
  return guarded([&] {
    const ExclusiveUse use(required(session, "the session")->busy);
    const std::vector<TensorSpec>& outputs = session->session.interface().outputs;
    if (output_count != outputs.size()) {
      reject("the model has {} outputs, but there is room for {} sizes", outputs.size(), output_count);
    }
    session->sizes.choose(read_shapes(*session, input_shapes, input_count));
    std::ranges::transform(outputs, span_of(sizes, output_count, "the list of sizes").begin(),
                           [&](const TensorSpec& output) { return session->sizes.bytes(output); });
  });
}

const int64_t* camber_session_output_shape(const camber_session* session, size_t index) {
  if (session == nullptr || index >= session->model.outputs.size()) return nullptr;
  return session->session.output_shape(index).data();
}

camber_status camber_session_reset(camber_session* session) {
  return guarded([&] { required(session, "the session")->session.reset(); });
}
