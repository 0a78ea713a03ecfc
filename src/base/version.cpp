#include "base/version.h"

namespace camber {

const char* version() { return CAMBER_VERSION; }

}  // namespace camber
