#include "openpilot/route/pairing.h"

namespace camber::replay {
namespace {

// In nanoseconds.
constexpr int64_t kHalfFrame = 25'000'000;
constexpr int64_t kFramesOfSkew = 5;

// modeld has no such limit, but it never meets a file that lacks seconds of what the camera gave.
constexpr int64_t kLargestSkew = (2 * kFramesOfSkew + 1) * kHalfFrame;

}  // namespace

bool Pairing::advance(Track& main, Track& wide) {
  while (const Picture* road = main.peek()) {
    const Picture* other = wide.peek();
    if (other == nullptr) return false;
    if (!road->index || !other->index) return true;
    const int64_t lead = other->index->start - road->index->start;
    if (lead <= -kHalfFrame) {
      wide.drop();
    } else if (lead > kLargestSkew || (last_wide_ && road->index->start < *last_wide_ + kHalfFrame)) {
      main.drop();
    } else {
      last_wide_ = other->index->start;
      skewed_ += lead >= kHalfFrame ? 1 : 0;
      return true;
    }
  }
  return false;
}

void Pairing::finish(Track& main, Track& wide) {
  const size_t kept = main.is_indexed() && wide.is_indexed() ? kFramesOfSkew : 0;
  main.hold_rest(kept);
  wide.hold_rest(kept);
}

}  // namespace camber::replay
