// The readers that `capnp` generates from event.capnp.
#pragma once

#include <capnp/common.h>

// Until 1.0, Cap'n Proto's headers count on a reversed comparison that C++20 was later corrected to forbid.
#if CAPNP_VERSION < 1000000
namespace kj {
inline bool operator==(const char* a, const StringPtr& b) { return StringPtr(a) == b; }
}  // namespace kj
#endif

#include "event.capnp.h"
