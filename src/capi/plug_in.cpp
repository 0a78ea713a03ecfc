#include "capi/boundary.h"
#include "runtime/plug_in/registry.h"

camber_status camber_plug_in(const camber_driver* driver) {
  using namespace camber::capi;
  return guarded(
      [&] { camber::plug_in::add(CAMBER_READ_STRUCT(required(driver, "the driver"), camber_driver, {}, release)); });
}
