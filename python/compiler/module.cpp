// camber._compiler: the compiler and the tank. A package with only the runtime lacks it.
#include "keywords.h"

NB_MODULE(_compiler, module) {
  using namespace camber::python;
  translate_errors();
  bind_compile(module);
  bind_tank(module);
}
