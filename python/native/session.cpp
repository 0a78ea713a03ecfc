#include "runtime/session.h"

#include <nanobind/ndarray.h>

#include "bindings.h"

namespace camber::python {
namespace {

using HostTensor = nb::ndarray<nb::c_contig, nb::device::cpu>;

Session load(const nb::bytes& path, const LoadOptions& options) {
  const Path artifact(std::string(path.c_str(), path.size()));
  const nb::gil_scoped_release unlocked;
  return Session(artifact, options);
}

nb::list to_list(const std::vector<TensorSpec>& specs) {
  nb::list list;
  for (const TensorSpec& spec : specs) list.append(to_python(spec));
  return list;
}

nb::dict metadata_of(const Session& session) {
  nb::dict metadata;
  for (const auto& [key, value] : session.interface().metadata) metadata[to_python(key)] = to_python(value);
  return metadata;
}

nb::dict slices_of(const Session& session) {
  nb::dict slices;
  for (const OutputSlice& slice : session.interface().output_slices) {
    slices[to_python(slice.name)] = nb::slice(slice.start, slice.stop);
  }
  return slices;
}

// Returns the seconds that it took.
double step(Session& session, const nb::list& inputs, const nb::list& outputs) {
  std::vector<BorrowedMemory> borrowed;
  borrowed.reserve(inputs.size() + outputs.size());
  std::vector<InputBuffer> read;
  std::vector<OutputBuffer> written;
  for (const nb::handle input : inputs) read.push_back(borrowed.emplace_back(input).input());
  for (const nb::handle output : outputs) {
    written.push_back(borrowed.emplace_back(output, BorrowedMemory::Access::Write).output());
  }
  const auto [status, seconds] = timed_without_gil([&] { return session.step(read, written); });
  if (status != StepStatus::Committed) fail(ErrorKind::NonFinite, "the step put NaN into a state, so it was discarded");
  return seconds;
}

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
      .def_rw("load_timeout", &LoadOptions::load_timeout)
      .def_rw("step_timeout", &LoadOptions::step_timeout);

  nb::class_<Session>(module, "Session")
      .def_prop_ro("inputs", [](const Session& session) { return to_list(session.interface().inputs); })
      .def_prop_ro("outputs", [](const Session& session) { return to_list(session.interface().outputs); })
      .def_prop_ro("metadata", metadata_of)
      .def_prop_ro("output_slices", slices_of)
      .def_prop_ro("pipeline", [](const Session& session) { return to_python(name_of(session.interface().pipeline)); })
      .def_prop_ro("device", &Session::device)
      .def_prop_ro("target", [](const Session& session) { return to_python(session.variant().target); })
      .def("step", step)
      .def("output_shape", &Session::output_shape)
      .def("reset", &Session::reset);

  module.def("load", load);
  module.def("writable_bytes", writable_bytes, nb::arg().noconvert());
}

}  // namespace camber::python
