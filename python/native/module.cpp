#include "arrays.h"
#include "base/version.h"

NB_MODULE(_native, module) {
  using namespace camber::python;
  // A daemon thread or a traceback may rightly hold a model when the interpreter ends.
  nb::set_leak_warnings(false);
  translate_errors();
  module.attr("version") = camber::version();
  import_numpy();
  bind_device_tensor(module);
  bind_session(module);
  bind_plug_in(module);
  bind_files(module);
  bind_descriptions(module);
  bind_tinygrad(module);
  bind_camera(module);
  bind_pipelines(module);
#ifdef CAMBER_HAS_ROUTES
  bind_routes(module);
#endif
}
