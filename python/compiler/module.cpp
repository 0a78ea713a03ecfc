// camber._compiler: the compiler and the tank. A package with only the runtime lacks it.
#include "compiler/backends/tool_packages.h"
#include "keywords.h"
#include "runtime/device.h"

namespace camber {
namespace {

decltype(&built_in_backends) backends_of_native = nullptr;

}  // namespace

// The devices are those of camber._native, so that a process opens each driver once, and a forked child knows of it.
std::vector<Backend> built_in_backends() { return backends_of_native(); }

}  // namespace camber

NB_MODULE(_compiler, module) {
  using namespace camber;
  using namespace camber::python;
  const auto backends = nb::cast<nb::capsule>(nb::module_::import_("camber._native").attr("backends"));
  backends_of_native = reinterpret_cast<decltype(backends_of_native)>(backends.data());
  std::vector<Path> folders;
  for (const nb::handle folder : nb::module_::import_("camber._program").attr("package_folders")())
    folders.emplace_back(nb::cast<nb::bytes>(folder).c_str());
  codegen::set_package_folders(std::move(folders));
  translate_errors();
  bind_compile(module);
  bind_declarations(module);
  bind_tank(module);
}
