#include <algorithm>

#include "artifact/byte_source.h"
#include "artifact/chunks.h"
#include "base/os/scratch_claim.h"
#include "bindings.h"

namespace camber::python {

void bind_files(nb::module_& module) {
  module.def("files_holding", [](const nb::bytes& path) {
    nb::list files;
    for (const Path& file : files_holding(path.c_str())) files.append(nb::bytes(file.c_str()));
    return files;
  });
  module.def(
      "read_range",
      [](const nb::bytes& path, uint64_t offset, std::optional<uint64_t> length) {
        const std::unique_ptr<ByteSource> source = open_byte_source(path.c_str());
        const uint64_t room = source->size() - std::min(offset, source->size());
        if (offset > source->size() || length > room) reject("{} is truncated", in_quotes(path.c_str()));
        const SharedBytes bytes = source->read(offset, length.value_or(room));
        return nb::bytes(bytes.data(), bytes.size());
      },
      nb::arg(), nb::arg(), nb::arg().none());

  nb::class_<ScratchClaim>(module, "ScratchClaim")
      .def("__init__", [](ScratchClaim* self, const nb::bytes& root) { new (self) ScratchClaim(root.c_str()); })
      .def_prop_ro("folder", [](const ScratchClaim& claim) { return nb::bytes(claim.folder().c_str()); })
      .def("release", &ScratchClaim::release);
}

}  // namespace camber::python
