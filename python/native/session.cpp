#include "runtime/session.h"

#include <nanobind/ndarray.h>

#include "arrays.h"
#include "base/os/pages.h"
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

struct ArtifactInMemory {
  SharedBytes bytes;
  std::string name;
};

ArtifactInMemory copy_artifact(nb::handle buffer, const std::string& name) {
  const BorrowedMemory given(buffer);
  const auto pages = std::make_shared<Pages>(given.bytes().size());
  std::ranges::copy(std::as_bytes(given.bytes()), pages->data());
  return {{pages, {pages->data(), given.bytes().size()}}, name};
}

Session load_from_memory(const ArtifactInMemory& artifact, const LoadOptions& options) {
  const WithoutGil unlocked;
  return {artifact.bytes, artifact.name, options};
}

nb::list to_list(const Interface& interface, const std::vector<TensorSpec>& specs) {
  nb::list list;
  for (const TensorSpec& spec : specs) {
    const auto least = spec.sizes.empty() ? std::nullopt : std::optional(least_shape(interface, spec));
    list.append(nb::make_tuple(to_python(spec.name), spec.shape, to_python(name_of(spec.dtype)),
                               to_python(name_of(spec.declared_dtype)), bounded_axis(interface, spec), least));
  }
  return list;
}

class Model {
 public:
  using Access = BorrowedMemory::Access;

  // Takes the session over.
  explicit Model(Session& session)
      : session_(std::move(session)),
        interface_(session_.interface()),
        sizes_(interface_),
        inputs_(interface_.inputs.begin(), interface_.inputs.end()),
        outputs_(interface_.outputs.begin(), interface_.outputs.end()) {
    for (const TensorSpec& output : interface_.outputs) {
      const bool is_data_decided = bounded_axis(interface_, output).has_value();
      rooms_.push_back(is_data_decided ? std::make_unique<Pages>(output.bytes(), Pages::Use::Sparse) : nullptr);
    }
  }

  // Does nothing, and gives None, unless every array is just as the session needs it.
  nb::object try_run(const nb::dict& inputs, const nb::dict& out) {
    if (inputs.size() != inputs_.size()) return nb::none();
    const ExclusiveUse use(busy_);
    Step step;
    for (size_t index = 0; index < inputs_.size(); ++index) {
      const ArrayForm& form = inputs_[index];
      const auto memory = form.memory_of(step.arrays.emplace_back(inputs.get(form.name(), nb::none())), Access::Read);
      if (!memory) return nb::none();
      if (!sizes_.free_sizes().empty()) {
        step.shapes.emplace_back(memory->shape.begin(), memory->shape.end());
      } else if (!std::ranges::equal(memory->shape, interface_.inputs[index].shape)) {
        return nb::none();
      }
      step.read.push_back({memory->buffer.data, memory->buffer.size});
    }
    sizes_.choose(step.shapes);
    size_t taken = 0;
    for (size_t index = 0; index < outputs_.size(); ++index) {
      const ArrayForm& form = outputs_[index];
      if (out.size() == 0 || !out.contains(form.name())) {
        add_own_output(step);
        continue;
      }
      ++taken;
      const nb::object array = out[form.name()];
      const auto memory = form.memory_of(array, Access::Write);
      if (!memory || !std::ranges::equal(memory->shape, sizes_.shape(interface_.outputs[index]))) return nb::none();
      add_callers_output(step, array, memory->buffer);
    }
    if (taken != out.size()) return nb::none();
    if (taken > 0 && OverlapFinder(step.arrays.size()).find(step.read, step.written)) return nb::none();
    return finish(step);
  }

  // Takes one array or DeviceTensor for each input, and one or None for each output. Python has checked their types.
  nb::dict run(const nb::list& inputs, const std::vector<Shape>& shapes, const nb::list& outputs) {
    const ExclusiveUse use(busy_);
    Step step = {.shapes = shapes};
    sizes_.choose(shapes);
    HeldMemory held;
    for (const nb::handle input : inputs) step.read.push_back(held.input(input));
    for (const nb::handle output : outputs) {
      if (output.is_none()) {
        add_own_output(step);
        continue;
      }
      const OutputBuffer buffer = held.output(output);
      const bool is_on_device = buffer.location == Location::Device;
      add_callers_output(step, is_on_device ? nb::cast<const DeviceTensor&>(output).exporter : nb::borrow(output),
                         buffer);
    }
    return finish(step);
  }

  // With each size that the data decides at its bound.
  std::vector<Shape> output_shapes(const std::vector<Shape>& input_shapes) const {
    StepSizes sizes(interface_);
    sizes.choose(input_shapes);
    std::vector<Shape> shapes;
    for (const TensorSpec& output : interface_.outputs) shapes.push_back(sizes.shape(output));
    return shapes;
  }

  void reset() { session_.reset(); }
  double seconds() const { return seconds_; }

 private:
  struct Step {
    std::vector<Shape> shapes;       // of the inputs, or none for their upper bounds
    std::vector<nb::object> arrays;  // held while the GIL is not; the outputs come last, and None stands for a room
    std::vector<InputBuffer> read;
    std::vector<OutputBuffer> written;
    std::vector<size_t> padded;
  };

  void add_own_output(Step& step) const {
    const size_t index = step.written.size();
    const TensorSpec& spec = interface_.outputs[index];
    if (rooms_[index] != nullptr) {
      step.arrays.push_back(nb::none());
      step.written.push_back({rooms_[index]->data(), spec.bytes()});
      return;
    }
    const ArrayForm& form = outputs_[index];
    step.arrays.push_back(spec.sizes.empty() ? form.new_array(spec.shape) : form.new_array(sizes_.shape(spec)));
    step.written.push_back({elements_of(step.arrays.back()), sizes_.bytes(spec)});
  }

  void add_callers_output(Step& step, const nb::object& array, const OutputBuffer& buffer) const {
    if (rooms_[step.written.size()] != nullptr) step.padded.push_back(step.written.size());
    step.arrays.push_back(array);
    step.written.push_back(buffer);
  }

  nb::dict finish(const Step& step) {
    const std::vector<ShapeView> shapes(step.shapes.begin(), step.shapes.end());
    const auto [status, seconds] =
        timed_without_gil([&] { return session_.step({step.read, shapes, step.written, step.padded}); });
    if (status != StepStatus::Committed)
      fail(ErrorKind::NonFinite, "the step put NaN into a state, so it was discarded");
    seconds_ = seconds;
    nb::dict results;
    const std::span arrays = std::span(step.arrays).last(outputs_.size());
    for (size_t index = 0; index < arrays.size(); ++index)
      results[outputs_[index].name()] = result_in(arrays[index], index);
    return results;
  }

  nb::object result_in(const nb::object& array, size_t index) const {
    if (interface_.outputs[index].sizes.empty()) return array;
    const Shape& shape = session_.output_shape(index);
    if (array.is_none()) return outputs_[index].copy_of(rooms_[index]->data(), shape);
    if (!nb::hasattr(array, "reshape") || nb::getattr(array, "shape", nb::none()).equal(nb::tuple(nb::cast(shape))))
      return array;
    return array.attr("reshape")(-1)[nb::slice(element_count(shape))].attr("reshape")(shape);
  }

  Session session_;
  const Interface& interface_;
  StepSizes sizes_;
  std::vector<ArrayForm> inputs_;
  std::vector<ArrayForm> outputs_;
  // Where the step writes an output whose size the data decides, so that the caller's array holds no more than that.
  std::vector<std::unique_ptr<Pages>> rooms_;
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
      .def_prop_ro("inputs",
                   [](const Session& session) { return to_list(session.interface(), session.interface().inputs); })
      .def_prop_ro("outputs",
                   [](const Session& session) { return to_list(session.interface(), session.interface().outputs); })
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
      .def("output_shapes", &Model::output_shapes)
      .def("reset", &Model::reset)
      .def_prop_ro("seconds", &Model::seconds);

  const nb::class_<ArtifactInMemory> artifact_in_memory(module, "ArtifactInMemory");
  module.def("copy_artifact", copy_artifact);
  module.def("load", load);
  module.def("load", load_from_memory);
  module.def("writable_bytes", writable_bytes, nb::arg().noconvert());
}

}  // namespace camber::python
