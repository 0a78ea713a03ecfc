#include "runtime/session.h"

#include <nanobind/ndarray.h>

#include "arrays.h"
#include "device_tensor.h"
#include "runtime/exclusive_use.h"
#include "runtime/overlaps.h"

namespace camber::python {
namespace {

using HostTensor = nb::ndarray<nb::c_contig, nb::device::cpu>;

Session load(const nb::bytes& path, const LoadOptions& options) {
  const Path artifact(std::string(path.c_str(), path.size()));
  const WithoutGil unlocked;
  return Session(artifact, options);
}

nb::list to_list(const std::vector<TensorSpec>& specs) {
  nb::list list;
  for (const TensorSpec& spec : specs) list.append(to_python(spec));
  return list;
}

class Model {
 public:
  using Access = BorrowedMemory::Access;

  // Takes the session over.
  explicit Model(Session& session)
      : session_(std::move(session)),
        inputs_(session_.interface().inputs.begin(), session_.interface().inputs.end()),
        outputs_(session_.interface().outputs.begin(), session_.interface().outputs.end()) {}

  // Does nothing, and gives None, unless every array is just as the session needs it.
  nb::object try_run(const nb::dict& inputs, const nb::dict& out) {
    if (inputs.size() != inputs_.size()) return nb::none();
    Step step;
    for (const ArrayForm& form : inputs_) {
      const auto memory = form.memory_of(step.arrays.emplace_back(inputs.get(form.name(), nb::none())), Access::Read);
      if (!memory) return nb::none();
      step.read.push_back({memory->data, memory->size});
    }
    size_t taken = 0;
    for (const ArrayForm& form : outputs_) {
      const bool is_given = out.size() > 0 && out.contains(form.name());
      taken += is_given ? 1 : 0;
      const nb::object array = is_given ? nb::object(out[form.name()]) : form.new_array();
      const auto memory = form.memory_of(step.arrays.emplace_back(array), Access::Write);
      if (!memory) return nb::none();
      step.written.push_back(*memory);
    }
    if (taken != out.size()) return nb::none();
    if (taken > 0 && OverlapFinder(step.arrays.size()).find(step.read, step.written)) return nb::none();
    return finish(step);
  }

  // Takes one array or DeviceTensor for each input and each output, which Python has checked.
  nb::dict run(const nb::list& inputs, const nb::list& outputs) {
    Step step;
    HeldMemory held;
    for (const nb::handle input : inputs) step.read.push_back(held.input(input));
    for (const nb::handle output : outputs) {
      step.written.push_back(held.output(output));
      const bool is_on_device = step.written.back().location == Location::Device;
      step.arrays.push_back(is_on_device ? nb::cast<const DeviceTensor&>(output).exporter : nb::borrow(output));
    }
    return finish(step);
  }

  void reset() { session_.reset(); }
  double seconds() const { return seconds_; }

 private:
  struct Step {
    std::vector<nb::object> arrays;  // held while the GIL is not; the outputs come last
    std::vector<InputBuffer> read;
    std::vector<OutputBuffer> written;
  };

  nb::dict finish(const Step& step) {
    const ExclusiveUse use(busy_);
    const auto [status, seconds] = timed_without_gil([&] { return session_.step(step.read, step.written); });
    if (status != StepStatus::Committed)
      fail(ErrorKind::NonFinite, "the step put NaN into a state, so it was discarded");
    seconds_ = seconds;
    nb::dict results;
    const std::span arrays = std::span(step.arrays).last(outputs_.size());
    for (size_t index = 0; index < arrays.size(); ++index)
      results[outputs_[index].name()] = trimmed(arrays[index], index);
    return results;
  }

  nb::object trimmed(const nb::object& array, size_t index) const {
    if (!session_.interface().outputs[index].bounded_axis) return array;
    const Shape& shape = session_.output_shape(index);
    return array.attr("reshape")(-1)[nb::slice(element_count(shape))].attr("reshape")(shape);
  }

  Session session_;
  std::vector<ArrayForm> inputs_;
  std::vector<ArrayForm> outputs_;
  std::atomic_flag busy_;
  double seconds_ = 0;
};

// NumPy takes whatever comes through DLPack before version 1.0 to be read-only.
nb::ndarray<nb::numpy, uint8_t> writable_bytes(const HostTensor& tensor) {
  const nb::capsule owner(new HostTensor(tensor), [](void* held) noexcept { delete static_cast<HostTensor*>(held); });
  return {tensor.data(), {tensor.nbytes()}, owner};
}

}  // namespace

void bind_session(nb::module_& module) {
  nb::class_<LoadOptions>(module, "LoadOptions")
      .def(nb::init<>())
      .def_rw("device", &LoadOptions::device)
      .def_rw("threads", &LoadOptions::threads)
      .def_rw("target", &LoadOptions::target)
      .def_rw("streaming", &LoadOptions::streaming)
      .def_rw("load_timeout", &LoadOptions::load_timeout)
      .def_rw("step_timeout", &LoadOptions::step_timeout)
      .def_rw("opencl_form", &LoadOptions::opencl_form)
      .def("use_opencl_queue", [](LoadOptions& options, uintptr_t queue) { options.opencl_queue = handle_at(queue); });

  nb::class_<Session>(module, "Session")
      .def_prop_ro("inputs", [](const Session& session) { return to_list(session.interface().inputs); })
      .def_prop_ro("outputs", [](const Session& session) { return to_list(session.interface().outputs); })
      .def_prop_ro("metadata", [](const Session& session) { return to_python(session.interface().metadata); })
      .def_prop_ro("output_slices", [](const Session& session) { return to_python(session.interface().output_slices); })
      .def_prop_ro("pipeline", [](const Session& session) { return to_python(name_of(session.interface().pipeline)); })
      .def_prop_ro("device", &Session::device)
      .def_prop_ro("device_reason", [](const Session& session) { return to_python(session.device_reason()); })
      .def_prop_ro("queue", [](const Session& session) { return to_python(session.queue().get()); })
      .def_prop_ro("target", [](const Session& session) { return to_python(session.variant().target); });

  nb::class_<Model>(module, "Model")
      .def(nb::init<Session&>())
      .def("try_run", &Model::try_run)
      .def("run", &Model::run)
      .def("reset", &Model::reset)
      .def_prop_ro("seconds", &Model::seconds);

  module.def("load", load);
  module.def("writable_bytes", writable_bytes, nb::arg().noconvert());
}

}  // namespace camber::python
