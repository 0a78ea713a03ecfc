#include "capi/boundary.h"
#include "capi/description.h"
#include "runtime/exclusive_use.h"

using namespace camber;
using namespace camber::capi;

struct camber_session {
  explicit camber_session(Session loaded) : session(std::move(loaded)), model(session) {
    inputs.reserve(model.inputs.size());
    outputs.reserve(model.outputs.size());
  }

  Session session;
  camber_model model;
  std::vector<InputBuffer> inputs;
  std::vector<OutputBuffer> outputs;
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
    read_buffers(span_of(inputs, input_count, "the list of inputs"), "input", session->model.inputs, session->inputs);
    read_buffers(span_of(outputs, output_count, "the list of outputs"), "output", session->model.outputs,
                 session->outputs);
    if (session->session.step(session->inputs, session->outputs) != StepStatus::Committed) {
      fail(ErrorKind::NonFinite, "the step put NaN into a state, so it was discarded");
    }
  });
}

const int64_t* camber_session_output_shape(const camber_session* session, size_t index) {
  if (session == nullptr || index >= session->model.outputs.size()) return nullptr;
  return session->session.output_shape(index).data();
}

camber_status camber_session_reset(camber_session* session) {
  return guarded([&] { required(session, "the session")->session.reset(); });
}
